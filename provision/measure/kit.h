/* kit.h - the sources under templates/measure, which are compiled with a stack's own mpicc. */
#ifndef BEO_PROVISION_MEASURE_KIT_H
#define BEO_PROVISION_MEASURE_KIT_H

#include "common/error.h"

const char *beo_kit_text(const char *name);
/* Writes a NULL-terminated list of them to folder. Returns the path of the first, for the caller
 * to free. */
char *beo_kit_write(const char *folder, const char *const *names, struct beo_error *err);

struct beo_kit_digest {
    char text[33];
};
/* Hexadecimal, to name the folder of what was made from text. */
struct beo_kit_digest beo_kit_digest(const char *text);

#endif
