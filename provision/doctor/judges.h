/* judges.h - the functions that the table of checks names. See struct beo_check. */
#ifndef BEO_PROVISION_DOCTOR_JUDGES_H
#define BEO_PROVISION_DOCTOR_JUDGES_H

#include "provision/doctor/chart.h"

typedef char *beo_judge(struct beo_doctor *doctor, const struct beo_patient *host);

/* judge_login.c */
beo_judge beo_judge_host_key, beo_judge_loose_modes, beo_judge_login, beo_judge_unreachable,
    beo_judge_silent, beo_judge_tree, beo_judge_cut_name;

/* judge_system.c */
beo_judge beo_judge_mount, beo_judge_architecture, beo_judge_cpu, beo_judge_clock, beo_judge_uid,
    beo_judge_temp, beo_judge_strays, beo_judge_memlock, beo_judge_arp;

/* judge_network.c */
beo_judge beo_judge_localhost, beo_judge_listed_twice, beo_judge_name_clash,
    beo_judge_wrong_address, beo_judge_unresolved, beo_judge_duplicate, beo_judge_several_networks,
    beo_judge_nat, beo_judge_mtu, beo_judge_firewall, beo_judge_slow_link;

/* judge_mpi.c */
beo_judge beo_judge_no_mpi, beo_judge_root, beo_judge_mixed, beo_judge_daemon, beo_judge_library,
    beo_judge_version, beo_judge_transport, beo_judge_slow_start, beo_judge_compiler,
    beo_judge_environment, beo_judge_job, beo_judge_exit;

/* judge_program.c */
beo_judge beo_judge_hostfile, beo_judge_slots, beo_judge_crowded, beo_judge_workdir,
    beo_judge_program_architecture, beo_judge_program, beo_judge_program_library,
    beo_judge_program_mpi, beo_judge_hpcc;

/* judge_slurm.c */
beo_judge beo_judge_munge, beo_judge_slurm_cgroup, beo_judge_slurm_pmix, beo_judge_slurm_mpi,
    beo_judge_slurmdbd, beo_judge_slurm_account;

/* Whether the launcher's daemons log in to one another, with so many nodes. Returns how many the
 * launcher starts itself, or 0 if it starts them all. */
size_t beo_doctor_tree_width(const struct beo_doctor *doctor);

/* Whether the block that bootstrap writes in /etc/hosts there would decide its peers' addresses. A
 * loopback line elsewhere in the file beats it. */
bool beo_doctor_block_wins(const struct beo_doctor *doctor, const struct beo_patient *host);

/* Whether nodes are meant to have the thing under this key, which is "missing" on some. `beo run`
 * brings its own, so one that no node has is a fault only for someone who will use mpirun. */
bool beo_doctor_expects(struct beo_doctor *doctor, const char *key);

#endif
