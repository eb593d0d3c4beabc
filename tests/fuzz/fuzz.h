/* fuzz.h - what each libFuzzer target defines. */
#ifndef BEO_TESTS_FUZZ_H
#define BEO_TESTS_FUZZ_H

#include "common/alloc.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

#endif
