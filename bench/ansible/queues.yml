# cluster.yml, and then what `queues` adds to it. In Ansible's favour, all
# packages go in one apt run, and nothing looks after the clocks.
- import_playbook: cluster.yml
  vars:
    more_packages: [slurmd, slurm-client]

- hosts: nodes:localhost
  tasks:
    - name: Slurm's settings
      copy:
        dest: /etc/slurm/slurm.conf
        mode: "644"
        content: |
          ClusterName=lab
          SlurmctldHost=head(10.77.0.1)
          SlurmUser=slurm
          StateSaveLocation=/var/lib/slurm/slurmctld
          SlurmdSpoolDir=/var/lib/slurm/slurmd
          SlurmctldPidFile=/run/slurmctld.pid
          SlurmdPidFile=/run/slurmd.pid
          ProctrackType=proctrack/linuxproc
          SelectType=select/cons_tres
          SchedulerParameters=batch_sched_delay=0
          MpiDefault=pmix
          {% for node in groups.nodes %}
          NodeName={{ node }} NodeAddr={{ hostvars[node].address }} CPUs={{ hostvars[node].ansible_processor_vcpus }}
          {% endfor %}
          PartitionName=main Default=YES Nodes=ALL

- hosts: localhost
  connection: local
  tasks:
    - name: Start the controller
      shell: service munge start && slurmctld

- hosts: nodes
  tasks:
    - name: The head's munge key
      copy: {src: /etc/munge/munge.key, dest: /etc/munge/munge.key, owner: munge, mode: "600"}
    - name: No cgroups
      copy: {content: "CgroupPlugin=cgroup/v1\n", dest: /etc/slurm/cgroup.conf, mode: "644"}
    - name: Let Slurm find PMIx, and start it
      shell: >-
        ln -sf libpmix.so.2 "$(echo /usr/lib/*/pmix2/lib)/libpmix.so" && service munge start && slurmd

- hosts: localhost
  connection: local
  tasks:
    - name: Run an MPI job through sbatch
      command: runuser -l mpi -c "sbatch --wait -N 4 -D /tmp --wrap 'srun /tmp/pi | grep -q \"on 4 nodes\"'"
