/* hostfile_lint.h - read a hostfile as strictly as its launcher will. No I/O. */
#ifndef BEO_PROVISION_DOCTOR_HOSTFILE_LINT_H
#define BEO_PROVISION_DOCTOR_HOSTFILE_LINT_H

#include "common/error.h"

/* text is the file's own bytes, with any byte order mark. openmpi is its major version, or 0 for
 * Hydra. Returns -1 at the first thing that it would refuse or misread, with "PATH:LINE: cause". */
int beo_hostfile_lint(const char *text, const char *path, int openmpi, struct beo_error *err);

#endif
