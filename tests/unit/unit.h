/* unit.h - what every CUnit program shares. A program defines unit_tests; unit.c has main(). */
#ifndef BEO_TESTS_UNIT_H
#define BEO_TESTS_UNIT_H

#include <CUnit/CUnit.h>
#include <stddef.h>

struct unit_test {
    const char *name;
    void (*run)(void);
};

/* Ends with a zeroed row. */
extern const struct unit_test unit_tests[];
// clang-format off
#define UNIT_TEST(function) {#function, function}
// clang-format on

/* These print both texts when they fail. */
#define ASSERT_TEXT(actual, expected) unit_compare(actual, expected, 1, __FILE__, __LINE__)
#define ASSERT_CONTAINS(actual, part) unit_compare(actual, part, 0, __FILE__, __LINE__)
void unit_compare(const char *actual, const char *expected, int whole, const char *file,
                  unsigned line);

/* A number below bound, from a sequence that restarts with each test. */
size_t unit_random(size_t bound);

/* Each test runs in a new, empty working folder. This writes a file there, with its folders. */
void unit_write(const char *path, const char *text);

#endif
