#include "common/spool.h"
#include "tests/unit/unit.h"

#include <string.h>

static void any_range_reads_back_within_the_memory_limit(void)
{
    char all[8192];
    for (size_t i = 0; i < sizeof all; i++)
        all[i] = (char)unit_random(256);
    setenv("TMPDIR", ".", 1);
    struct beo_spool spool = {0};
    for (size_t length = 0, more; (more = unit_random(80)) + length < sizeof all; length += more) {
        CU_ASSERT_EQUAL(beo_spool_add(&spool, all + length, more, 200, NULL), 0);
        CU_ASSERT(spool.memory.length < 200);
        char got[500];
        size_t offset = unit_random(length + more + 1);
        size_t left = length + more - offset;
        size_t expected = left < sizeof got ? left : sizeof got;
        CU_ASSERT_EQUAL(beo_spool_read(&spool, offset, got, sizeof got), (ssize_t)expected);
        CU_ASSERT_EQUAL(memcmp(got, all + offset, expected), 0);
    }
    CU_ASSERT(spool.has_file);
    beo_spool_free(&spool);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(any_range_reads_back_within_the_memory_limit),
    {0},
};
