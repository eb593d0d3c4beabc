#include "provision/broadcast/cksum.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

#define POLYNOMIAL 0x04c11db7u

/* effect[n][b] is what the byte b adds to the sum when n more bytes follow it. */
static uint32_t effect[8][256];
static pthread_once_t effect_once = PTHREAD_ONCE_INIT;

static void fill_effect(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte << 24;
        for (int following = 0; following < 8; following++) {
            for (int bit = 0; bit < 8; bit++)
                sum = sum << 1 ^ (sum >> 31 ? POLYNOMIAL : 0);
            effect[following][byte] = sum;
        }
    }
}

uint32_t beo_cksum_add(uint32_t sum, const void *bytes, size_t length)
{
    const unsigned char *at = bytes;
    pthread_once(&effect_once, fill_effect);
    for (; length >= 8; at += 8, length -= 8) {
        uint32_t first;
        memcpy(&first, at, sizeof first);
        first = be32toh(first) ^ sum;
        sum = effect[7][first >> 24] ^ effect[6][first >> 16 & 255] ^ effect[5][first >> 8 & 255] ^
              effect[4][first & 255] ^ effect[3][at[4]] ^ effect[2][at[5]] ^ effect[1][at[6]] ^
              effect[0][at[7]];
    }
    for (; length > 0; at++, length--)
        sum = sum << 8 ^ effect[0][sum >> 24 ^ *at];
    return sum;
}

uint32_t beo_cksum_finish(uint32_t sum, uint64_t total)
{
    for (; total > 0; total >>= 8)
        sum = beo_cksum_add(sum, &(unsigned char){total & 255}, 1);
    return ~sum;
}
