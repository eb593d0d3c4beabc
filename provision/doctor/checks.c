/* Every fault that the doctor knows. docs/doctor.md lists the same rows. */
#include "provision/doctor/judges.h"

static bool always(const struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    (void)host;
    return true;
}

static bool with_root(const struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)host;
    return !doctor->inventory->only_login;
}

/* Bootstrap takes no changed key on trust, but it does renew the launcher's list. */
static bool if_trusted(const struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return !beo_chart(host, "lost");
}

static bool if_admitted(const struct beo_doctor *doctor, const struct beo_patient *host)
{
    return if_trusted(doctor, host) || beo_chart(host, "admin_admitted");
}

/* It installs what is absent, and does not look inside what is installed. */
static bool if_not_installed(const struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return beo_chart_is(host, "daemon", "") && !beo_chart(host, "damaged");
}

static bool if_no_compiler(const struct beo_doctor *doctor, const struct beo_patient *host)
{
    return with_root(doctor, host) && beo_chart(host, "no_gcc");
}

// clang-format off
const struct beo_check beo_checks[] = {
    {"host-key", BEO_LAYER_SSH, BEO_ON_ALL, BEO_BLINDS, beo_judge_host_key,
     "the host key is unknown or has changed",
     "mpirun stops with \"Host key verification failed\", or waits for an answer.",
     "If the key is right, drop any old one with ssh-keygen -R NODE, and record the new one under "
     "the name that the hostfile uses: ssh NODE, or beo bootstrap --accept-new.",
     if_trusted, NULL},
    {"loose-modes", BEO_LAYER_SSH, BEO_ON_ALL, BEO_BLINDS, beo_judge_loose_modes,
     "others can write to the job user's home or keys",
     "sshd ignores the key, so mpirun gets \"Permission denied\" or a password prompt.",
     "There, as root: chown USER ~USER ~USER/.ssh; chmod go-w ~USER ~USER/.ssh "
     "~USER/.ssh/authorized_keys",
     NULL, NULL},
    {"login", BEO_LAYER_SSH, BEO_ON_ALL, BEO_BLINDS, beo_judge_login,
     "the job user cannot log in by key",
     "mpirun gets \"Permission denied\" or a password prompt, or hangs.",
     "Give the account the same name everywhere, and copy a key with ssh-copy-id NODE. Its home "
     "must have mode 755 or less, and .ssh 700.",
     if_admitted, NULL},
    {"cut-name", BEO_LAYER_SSH, BEO_ON_NODES, BEO_BLINDS, beo_judge_cut_name,
     "Open MPI cuts the node's name at the first dot",
     "Its ssh goes to a name that does not work, and the launch fails.",
     "Put orte_keep_fqdn_hostnames = 1 (version 5: prte_) in ~/.openmpi/mca-params.conf.",
     NULL, NULL},
    {"unreachable", BEO_LAYER_SSH, BEO_ON_ALL, BEO_BLINDS, beo_judge_unreachable,
     "SSH does not reach the node",
     "Any job that lists it fails to start, or waits for ever.",
     "Check its power, its cable, its name and sshd, or leave it out of the hostfile.",
     NULL, NULL},
    {"silent", BEO_LAYER_SSH, BEO_ON_ALL, BEO_BLINDS, beo_judge_silent,
     "the node does not run commands",
     "A job that lists it hangs or dies at launch.",
     "Look at its console for swapping or a dead file server, and at the account's shell and "
     "start-up files. If only long commands stall, compare its MTU with the switch's.",
     NULL, NULL},
    {"mount", BEO_LAYER_SSH, BEO_ON_ALL, BEO_BLINDS, beo_judge_mount,
     "a mount is stale or hung",
     "Any rank that touches it blocks or fails, and the others wait for that rank.",
     "Bring its server back. Then, on the node: umount -l PATH && mount PATH",
     NULL, NULL},

    {"architecture", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_BLINDS, beo_judge_architecture,
     "the architectures differ",
     "The program does not start there, or MPI_Init never returns.",
     "Keep each job to one architecture: leave these nodes out, or give them their own cluster.",
     NULL, NULL},
    {"localhost", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_FAILS, beo_judge_localhost,
     "localhost is listed beside other hosts",
     "MPICH tells the other ranks to call their own loopback, and the first barrier fails.",
     "List this machine by the name that it has on the cluster's network.",
     NULL, NULL},
    {"listed-twice", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_BLINDS, beo_judge_listed_twice,
     "one machine is listed under two names",
     "It counts as two nodes, and gets twice its share of ranks.",
     "Keep one of the names.",
     NULL, NULL},
    {"name-clash", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_name_clash,
     "two machines have the same name",
     "MPI takes them for one node, and misplaces ranks or tries shared memory between them.",
     "Give each a short name of its own: hostnamectl set-hostname NAME",
     with_root, NULL},
    {"wrong-address", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_wrong_address,
     "a name resolves to loopback or to another machine",
     "Calls by that name go astray: \"Connection refused\" at launch or at the first message.",
     "In /etc/hosts there, take the name off any line with another address, such as 127.0.1.1, "
     "and give it its address on the cluster's network.",
     beo_doctor_block_wins, NULL},
    {"unresolved-name", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_unresolved,
     "a node cannot resolve the head or its peers",
     "MPICH stops with \"unable to get host address\", and ssh between nodes fails.",
     "Put the same block of names and addresses in /etc/hosts on every node.",
     with_root, "unable to get host address"},
    {"no-mpi", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_STOPS, beo_judge_no_mpi,
     "there is no mpirun",
     "No MPI job can start.",
     "Put your MPI's bin folder in PATH, or name its launcher with --mpirun. If there is none, beo "
     "bootstrap NODES installs one.",
     always, NULL},
    {"root", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_STOPS, beo_judge_root,
     "jobs would run as root",
     "Open MPI refuses: \"mpirun has detected an attempt to run as root\".",
     "Use an ordinary account, and test it with beo doctor -l USER. As a last resort: mpirun "
     "--allow-run-as-root",
     NULL, NULL},
    {"mixed-mpi", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_STOPS, beo_judge_mixed,
     "mpirun and mpicc belong to different MPIs",
     "Every process is rank 0 of 1, with no error.",
     "Put one MPI first in PATH, or set both of update-alternatives --config mpi and --config "
     "mpirun. Then rebuild your programs.",
     NULL, NULL},
    {"daemon-missing", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_daemon,
     "the launcher's daemon is not found",
     "The launch fails with \"command not found\" or \"No such file\"; Hydra may then hang.",
     "Install MPI there again, at the same path as on the launch host. If it is there, call "
     "mpirun by its full path, or set PATH at the very top of ~/.bashrc.",
     if_not_installed, NULL},
    {"mpi-library", BEO_LAYER_SETUP, BEO_ON_ALL, BEO_STOPS, beo_judge_library,
     "a library that MPI needs is missing",
     "The launch fails with \"error while loading shared libraries\".",
     "Install its package there again, or add its folder to /etc/ld.so.conf.d and run ldconfig.",
     NULL, "error while loading shared libraries"},
    {"mpi-version", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_version,
     "the MPI builds differ",
     "Daemons misread each other: \"Data unpack would read past end\", or a version mismatch.",
     "Install the same package versions everywhere, or build once and beo copy the prefix.",
     NULL, "unpack would read past end"},
    {"temp-space", BEO_LAYER_SETUP, BEO_ON_ALL, BEO_STOPS, beo_judge_temp,
     "a temporary folder is full, tiny or closed",
     "MPI cannot make its session folder, or ranks die of \"Bus error\".",
     "Empty it, enlarge it (mount -o remount,size=50% /dev/shm) or give it mode 1777. TMPDIR can "
     "name another local folder.",
     NULL, NULL},
    {"duplicate-address", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_duplicate,
     "several nodes have the same address",
     "\"mpirun hostname\" works, but ranks dial that address and the first message hangs.",
     "Keep MPI on the cluster's network. Open MPI: btl_tcp_if_include = SUBNET in every node's "
     "openmpi-mca-params.conf, and for version 5 pml = ob1. MPICH: UCX_NET_DEVICES=INTERFACE.",
     NULL, NULL},
    {"several-networks", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_several_networks,
     "MPI has more than one address to choose from",
     "Jobs start slowly or hang, or a peer calls from an unexpected address.",
     "Keep one address on each interface, and name the cluster's subnet in btl_tcp_if_include "
     "and oob_tcp_if_include. Hydra: -iface INTERFACE.",
     NULL, NULL},
    {"nat", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_nat,
     "addresses are translated on the way to the node",
     "Daemons call back an address that they cannot reach, or refuse a peer's.",
     "Launch from a machine on the nodes' own network, or route to it without NAT.",
     NULL, NULL},
    {"mtu", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_mtu,
     "the MTU differs along the path",
     "Large messages stall, or daemons die.",
     "Set one MTU on every node (ip link set INTERFACE mtu N), and at least that on the switch.",
     NULL, NULL},
    {"transport", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_STOPS, beo_judge_transport,
     "the nodes would choose different transports",
     "MPI_Init fails with \"selected pml ob1, but peer selected ucx\", or messages crawl.",
     "Bring the port up, or force one transport everywhere: --mca pml ob1 --mca btl tcp,self,vader "
     "(version 5: sm).",
     NULL, "selected pml"},
    {"memlock", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_FAILS, beo_judge_memlock,
     "the limit on locked memory is too low for RDMA",
     "Ranks die with \"ibv_create_cq: Cannot allocate memory\".",
     "Put \"* - memlock unlimited\" in a file of /etc/security/limits.d, and LimitMEMLOCK=infinity "
     "in any service that starts ranks.",
     with_root, NULL},
    {"cpu-features", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_cpu,
     "the CPU is older than the launch host's",
     "A program built with -march=native dies there of \"Illegal instruction\".",
     "Build for the oldest CPU: compile on one of these nodes, or drop -march=native.",
     NULL, NULL},
    {"hostfile", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_FAILS, beo_judge_hostfile,
     "the hostfile does not suit this MPI",
     "mpirun stops with a parse error, or starts ranks in the wrong place.",
     "Mend that line, or have the file written: beo machinefile --format openmpi (or mpich)",
     NULL, NULL},
    {"slots", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_FAILS, beo_judge_slots,
     "there are more ranks than slots",
     "Open MPI stops with \"not enough slots\". Hydra doubles ranks up, and the job crawls.",
     "Start fewer ranks or add nodes. Slots count cores; --use-hwthread-cpus counts threads, and "
     "--oversubscribe lifts the limit.",
     NULL, NULL},
    {"crowded", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_crowded,
     "a node has more slots than processors",
     "Ranks that wait spin on the cores that others need, so the job crawls. Open MPI 5 may "
     "refuse to bind them.",
     "Lower the slots, or run with --bind-to none --mca mpi_yield_when_idle 1.",
     NULL, NULL},
    {"workdir", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_FAILS, beo_judge_workdir,
     "the working folder is not on every node",
     "Hydra fails. Open MPI starts those ranks in their home, where they miss their files.",
     "Create or mount it there, give mpirun -wdir, or use beo run, which brings a folder.",
     NULL, NULL},
    {"program-architecture", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_FAILS,
     beo_judge_program_architecture,
     "the program is for another architecture",
     "It fails with \"Exec format error\".",
     "Build it on one of these nodes, or give beo run its source.",
     NULL, NULL},
    {"program-missing", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_FAILS, beo_judge_program,
     "the program is not the same on every node",
     "The launch fails with \"execvp error\", or ranks run different code.",
     "Send it with beo copy and launch it by its full path, or use beo run, which sends it.",
     NULL, NULL},
    {"program-mpi", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_STOPS, beo_judge_program_mpi,
     "the program and the launcher belong to different MPIs",
     "Every process is rank 0 of 1, with no error.",
     "Rebuild the program with this MPI's mpicc, or launch it with its own MPI's mpirun.",
     NULL, NULL},
    {"program-library", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_FAILS, beo_judge_program_library,
     "a library that the program needs is missing",
     "It fails with \"error while loading shared libraries\".",
     "Install the library there, link with -Wl,-rpath,FOLDER, or use beo run, which sends it.",
     NULL, NULL},
    {"hpcc-input", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_hpcc,
     "hpcc will not find its input",
     "It says so, and carries on for minutes with a large problem of its own.",
     "Put the file there, or use beo bench hpl, which writes one.",
     NULL, NULL},
    {"environment", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_environment,
     "a variable reaches only the ranks on this machine",
     "Ranks behave differently from one another, and collectives may deadlock.",
     "Pass it with mpirun -x NAME.",
     NULL, NULL},
    {"slow-start", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_HARMS, beo_judge_slow_start,
     "Open MPI 5 looks for fabrics that are not there",
     "Every job takes a second or more longer to start.",
     "Put pml = ob1 and btl = self,sm,tcp in ~/.openmpi/mca-params.conf.",
     NULL, NULL},
    {"clock", BEO_LAYER_SETUP, BEO_ON_ALL, BEO_HARMS, beo_judge_clock,
     "the clocks disagree",
     "make rebuilds the wrong files on shared disks, logs do not line up, and Slurm's credentials "
     "expire.",
     "Run chrony or systemd-timesyncd everywhere, against one server.",
     NULL, NULL},
    {"uid", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_uid,
     "the job user's uid differs",
     "Files on NFS belong to someone else there, and Slurm refuses the user's jobs.",
     "There, as root: usermod -u UID USER, and chown the user's files outside their home.",
     NULL, NULL},
    {"stray-ranks", BEO_LAYER_SETUP, BEO_ON_ALL, BEO_HARMS, beo_judge_strays,
     "ranks of a dead job are still running",
     "They hold cores and memory, so the next job crawls.",
     "End them: beo exec -w NODE kill PID",
     NULL, NULL},
    {"arp-table", BEO_LAYER_SETUP, BEO_ON_ALL, BEO_HARMS, beo_judge_arp,
     "the ARP table is too small for the cluster",
     "Connections fail at random, and the kernel logs \"neighbor table overflow\".",
     "Set net.ipv4.neigh.default.gc_thresh3 to twice the need, in a file of /etc/sysctl.d.",
     NULL, NULL},
    {"munge", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_munge,
     "munge does not accept the launch host's credentials",
     "Slurm's commands fail with \"Zero bytes were transmitted or received\".",
     "Copy one /etc/munge/munge.key everywhere, chown it to munge by name, and restart munged.",
     NULL, NULL},
    {"slurm-cgroup", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_slurm_cgroup,
     "slurmd finds no cgroups",
     "It exits, unable to initialize the cgroup plugin.",
     "Put CgroupPlugin=cgroup/v1 in cgroup.conf; that needs no mount.",
     NULL, NULL},
    {"slurm-pmix", BEO_LAYER_SETUP, BEO_ON_NODES, BEO_HARMS, beo_judge_slurm_pmix,
     "slurmd cannot load PMIx",
     "srun hangs, and the job keeps its nodes.",
     "Install libpmix-dev, or link that name to libpmix.so.2, and restart slurmd.",
     NULL, NULL},
    {"slurm-mpi", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_HARMS, beo_judge_slurm_mpi,
     "srun does not speak this MPI's protocol by default",
     "Under plain srun Open MPI aborts, and with MPICH every process is rank 0 of 1.",
     "Set MpiDefault in slurm.conf, or give srun --mpi.",
     NULL, NULL},
    {"slurmdbd", BEO_LAYER_SETUP, BEO_ON_ALL, BEO_HARMS, beo_judge_slurmdbd,
     "slurmdbd.conf has the wrong mode",
     "slurmdbd exits at once.",
     "Give it mode 600 and the owner slurm.",
     NULL, NULL},
    {"slurm-account", BEO_LAYER_SETUP, BEO_ON_LAUNCHER, BEO_HARMS, beo_judge_slurm_account,
     "the job user has no Slurm account",
     "sbatch and srun fail with \"Invalid account\".",
     "sacctmgr add account NAME; sacctmgr add user USER account=NAME",
     NULL, NULL},

    {"firewall", BEO_LAYER_NETWORK, BEO_ON_ALL, BEO_STOPS, beo_judge_firewall,
     "only SSH gets through",
     "Daemons cannot call back or ranks cannot connect, so the job hangs or aborts.",
     "Let the firewall there trust the cluster's subnet: ufw allow from SUBNET, or firewall-cmd "
     "--zone=trusted --add-source=SUBNET. If it has none, check the switch between them.",
     NULL, NULL},
    {"tree-launch", BEO_LAYER_NETWORK, BEO_ON_NODES, BEO_STOPS, beo_judge_tree,
     "nodes cannot log in to each other",
     "Small jobs work and large ones fail, since Open MPI then has nodes launch other nodes.",
     "Put plm_rsh_no_tree_spawn = 1 (version 5: plm_ssh_) in ~/.openmpi/mca-params.conf.",
     NULL, NULL},
    {"slow-link", BEO_LAYER_NETWORK, BEO_ON_NODES, BEO_HARMS, beo_judge_slow_link,
     "a link is slower than its peers",
     "Every collective operation runs at its pace.",
     "Swap its cable, then its switch port, and look at ethtool and tc qdisc there.",
     NULL, NULL},

    {"compiler", BEO_LAYER_LAUNCH, BEO_ON_LAUNCHER, BEO_HARMS, beo_judge_compiler,
     "mpicc does not work",
     "No program can be built here.",
     "Install gcc, gfortran and this MPI's development package.",
     if_no_compiler, NULL},
    {"hang-at-exit", BEO_LAYER_EXIT, BEO_ON_LAUNCHER, BEO_STOPS, beo_judge_exit,
     "jobs give their result and never end",
     "Scripts wait for ever, and the nodes stay busy.",
     "MPICH 4.0 does this in MPI_Finalize over TCP. Use Open MPI or a later MPICH.",
     NULL, NULL},
    {"job", BEO_LAYER_EXIT, BEO_ON_NODES, BEO_STOPS, beo_judge_job,
     "a simple MPI job fails, for a cause that no check knows",
     "Your jobs will fail at the same point.",
     "Start from what mpirun said. -w with two nodes at a time shows which of them is to blame.",
     NULL, NULL},
    {0},
};
// clang-format on

_Static_assert(BEO_COUNT(beo_checks) <= 64, "struct beo_patient has a bit for each row");
