/* hostfile_lint.h - read a hostfile as strictly as its launcher will. No I/O. */
#ifndef BEO_PROVISION_DOCTOR_HOSTFILE_LINT_H
#define BEO_PROVISION_DOCTOR_HOSTFILE_LINT_H

#include "common/error.h"

#include <stdbool.h>

/* text is the file's own bytes, with any byte order mark. Returns -1 at the first thing that Hydra,
 * or else Open MPI, would refuse or misread, with "PATH:LINE: cause" in err. */
int beo_hostfile_lint(const char *text, const char *path, bool hydra, struct beo_error *err);

#endif
