/* target.h - find out before long work that its result could not be written. */
#ifndef BEO_COMMON_TARGET_H
#define BEO_COMMON_TARGET_H

#include "common/error.h"

/* Fails unless a file can be written at path. Changes nothing. */
int beo_file_check_target(const char *path, struct beo_error *err);

#endif
