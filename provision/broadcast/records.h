/* records.h - read what stat, cksum and sha256sum print about files of any name. No I/O.
 *
 * These tools share no way to quote a newline. So every name is given to them after ".//", and
 * since no name holds two slashes together, that marks where each record's name starts. */
#ifndef BEO_PROVISION_BROADCAST_RECORDS_H
#define BEO_PROVISION_BROADCAST_RECORDS_H

#include <stdbool.h>

#define BEO_RECORD_MARK ".//"

struct beo_record {
    const char *fields; /* what stood before the name */
    const char *name;
};

/* Cuts the next record out of *cursor, in place. False at the end. */
bool beo_record_next(char **cursor, struct beo_record *record);

#endif
