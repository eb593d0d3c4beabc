# What `beo bootstrap` does, as a careful Ansible user would write it. The head
# already has Open MPI, compilers and a running apt-cacher-ng. In Ansible's
# favour, there is no firewall probe, no record for undoing, and no monitor.
- hosts: nodes
  strategy: free
  tasks:
    - name: Python, which Ansible needs
      raw: >-
        test -x /usr/bin/python3 || {
        printf '%s\n' 'Acquire::http::Proxy "http://10.77.0.1:3142";' 'Acquire::Languages "none";'
        >/etc/apt/apt.conf.d/00proxy && apt-get update &&
        DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends install python3 python3-apt; }
      register: python
      changed_when: "'Setting up' in python.stdout"

- hosts: nodes
  tasks:
    - name: Facts
      setup:
        gather_subset: ["!all", "!min", hardware]

- hosts: localhost
  connection: local
  tasks:
    - name: Job user on the head
      user: {name: mpi, uid: 2000, shell: /bin/bash, generate_ssh_key: true, ssh_key_type: ed25519}
      register: job_user
    - name: Host keys
      copy: {src: /root/.ssh/known_hosts, dest: /etc/ssh/ssh_known_hosts, mode: "644"}

- hosts: nodes:localhost
  tasks:
    - name: Open MPI
      apt: {name: "{{ ['openmpi-bin'] + more_packages | default([]) }}", install_recommends: false}
      when: inventory_hostname != 'localhost'
    - name: Names
      blockinfile:
        path: /etc/hosts
        block: |
          10.77.0.1 head
          {% for node in groups.nodes %}
          {{ hostvars[node].address }} {{ node }}
          {% endfor %}
    - name: Pin the network
      blockinfile:
        path: /etc/openmpi/openmpi-mca-params.conf
        block: |
          btl_tcp_if_include = 10.77.0.0/16
          oob_tcp_if_include = 10.77.0.0/16
          plm_rsh_no_tree_spawn = 1
          mpi_yield_when_idle = 1
    - name: Machinefile
      copy:
        dest: /etc/machinefile
        mode: "644"
        content: |
          {% for node in groups.nodes %}
          {{ node }} slots={{ hostvars[node].ansible_processor_count * hostvars[node].ansible_processor_cores }}
          {% endfor %}

- hosts: nodes
  tasks:
    - name: Job user
      user: {name: mpi, uid: 2000, shell: /bin/bash}
    - name: Its key
      lineinfile:
        path: /home/mpi/.ssh/authorized_keys
        line: "{{ hostvars.localhost.job_user.ssh_public_key }}"
        create: true
        mode: "644"
    - name: Agent
      copy: {src: beo-agent, dest: /usr/local/bin/beo-agent, mode: "755"}
    - name: Its settings
      copy: {src: agent.conf, dest: /etc/beo-agent.conf, mode: "600"}
    - name: Start it
      command:
        cmd: beo-agent run --config /etc/beo-agent.conf --daemon --pid-file /run/beo-agent.pid
        creates: /run/beo-agent.pid

# The proof job runs once, so the idle rerun is not charged for it.
- hosts: localhost
  connection: local
  tasks:
    - name: Compile the proof job
      command: {cmd: mpicc -o /tmp/pi pi.c, creates: /tmp/pi}
      register: proof

- hosts: nodes
  tasks:
    - name: Copy it
      copy: {src: /tmp/pi, dest: /tmp/pi, mode: "755"}
      when: hostvars.localhost.proof.changed

- hosts: localhost
  connection: local
  tasks:
    - name: Run it
      command: runuser -l mpi -c 'mpirun -machinefile /etc/machinefile --map-by node --bind-to none -np 4 /tmp/pi'
      register: job
      failed_when: job.rc != 0 or 'on 4 nodes' not in job.stdout
      when: proof.changed
