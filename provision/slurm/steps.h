/* steps.h - where the rest of bootstrap and remove meet Slurm's steps. */
#ifndef BEO_PROVISION_SLURM_STEPS_H
#define BEO_PROVISION_SLURM_STEPS_H

#include "provision/steps/plan.h"

/* Lets no new job start on the nodes, and blocks until their jobs have ended. A failure fails the
 * head. The jobs of dead nodes are ended instead. */
void beo_slurm_drain(struct beo_plan *plan, const struct beo_names *nodes, bool dead);

/* For the plan, which holds it. Accepts NULL. */
void beo_slurm_setup_destroy(struct beo_slurm_setup *setup);

#endif
