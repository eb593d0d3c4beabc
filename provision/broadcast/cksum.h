/* cksum.h - the checksum that POSIX cksum prints. Every node has that tool, and it is by far the
 * quickest of its kind. The usual libraries have only the CRC with the opposite bit order. */
#ifndef BEO_PROVISION_BROADCAST_CKSUM_H
#define BEO_PROVISION_BROADCAST_CKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Start from 0, add all the bytes, and finish with their number. */
uint32_t beo_cksum_add(uint32_t sum, const void *bytes, size_t length);
uint32_t beo_cksum_finish(uint32_t sum, uint64_t total);

#endif
