/* stages.h - the questions of each layer. Each blocks, and needs the ones before it. */
#ifndef BEO_PROVISION_DOCTOR_STAGES_H
#define BEO_PROVISION_DOCTOR_STAGES_H

#include "provision/doctor/shell.h"

void beo_examine_logins(struct beo_doctor *doctor);
void beo_examine_setup(struct beo_doctor *doctor);
void beo_examine_network(struct beo_doctor *doctor);
/* The launch and every layer after it. */
void beo_examine_job(struct beo_doctor *doctor);

/* Asks the cluster's administrator's account why these hosts refuse the job user. */
void beo_examine_refusals(struct beo_doctor *doctor);

/* The nodes with no fault as bad as `below`, the launch host first. The caller frees the array. */
struct beo_patient **beo_doctor_nodes(const struct beo_doctor *doctor, enum beo_effect below,
                                      size_t *count);
/* The name that a launcher is given for it: NAME or USER@NAME. The caller frees it. */
char *beo_doctor_launch_name(const struct beo_doctor *doctor, const struct beo_patient *host);
/* The command that the launcher logs in with. The caller frees it. */
char *beo_doctor_ssh_command(const struct beo_doctor *doctor);

/* A deadline for a command on a host, which ends well before the doctor's own. */
struct beo_seconds {
    char text[24];
};
struct beo_seconds beo_doctor_limit(const struct beo_doctor *doctor);

#endif
