/* run_profile.h - beo run --profile. */
#ifndef BEO_CLI_RUN_PROFILE_H
#define BEO_CLI_RUN_PROFILE_H

#include "cli/runner.h"

#define BEO_DEFAULT_TIMELINE "beo-profile.json"

/* Applies --profile and --timeline, if given. A failure is bad usage. */
int beo_run_profile_read(struct beo_runner *job, struct beo_error *err);
/* After the release: writes the timeline, and reports on stderr. Returns the job's exit status,
 * or 1 in place of 0 if there is no profile or no timeline. */
int beo_run_profile_report(struct beo_runner *job, int status);

#endif
