/* error.h - a failing call returns -1 or NULL and describes the failure here. Needs libc only. */
#ifndef BEO_COMMON_ERROR_H
#define BEO_COMMON_ERROR_H

#include "common/alloc.h"

/* Subject, action, cause and, where there is one, the next step:
 * "n3: write /etc/hosts: no space left on device". May hold text from a node, so it is made
 * safe where it is printed. */
struct beo_error {
    char text[1024];
};

/* All three return -1 and accept a NULL err. The arguments may point into err->text. */
int beo_fail(struct beo_error *err, const char *format, ...) BEO_PRINTF(2, 3);
/* Appends ": " and the text for errno, which it leaves as it was. */
int beo_fail_errno(struct beo_error *err, const char *format, ...) BEO_PRINTF(2, 3);
/* Puts context and ": " before the failure that err already holds. */
int beo_fail_within(struct beo_error *err, const char *format, ...) BEO_PRINTF(2, 3);

#endif
