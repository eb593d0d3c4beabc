#include "tests/unit/unit.h"

#include "common/file.h"

#include <CUnit/Basic.h>
#include <libgen.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static uint64_t random_state;
static char *scratch;

void unit_compare(const char *actual, const char *expected, int whole, const char *file,
                  unsigned line)
{
    bool good = actual && (whole ? strcmp(actual, expected) == 0 : !!strstr(actual, expected));
    char *message = beo_format("got \"%s\", want \"%s\"", actual ? actual : "(null)", expected);
    CU_assertImplementation(good, line, message, file, "", CU_FALSE);
    free(message);
}

size_t unit_random(size_t bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % bound;
}

void unit_write(const char *path, const char *text)
{
    char *folder = beo_strdup(path);
    CU_ASSERT_EQUAL(beo_file_make_folder(dirname(folder), 0755, NULL), 0);
    free(folder);
    FILE *file = fopen(path, "w");
    CU_ASSERT_PTR_NOT_NULL_FATAL(file);
    fputs(text, file);
    CU_ASSERT_EQUAL(fclose(file), 0);
}

static void enter_scratch(void)
{
    random_state = 1;
    scratch = beo_strdup("/tmp/beo-unit.XXXXXX");
    if (!mkdtemp(scratch) || chdir(scratch) < 0)
        abort();
}

static void leave_scratch(void)
{
    if (chdir("/") < 0 || beo_file_remove_tree(scratch, NULL) < 0)
        abort();
    free(scratch);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_pSuite suite = CU_add_suite_with_setup_and_teardown(basename(argv[0]), NULL, NULL,
                                                           enter_scratch, leave_scratch);
    for (const struct unit_test *test = unit_tests; test->name; test++)
        CU_add_test(suite, test->name, test->run);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    /* The run's own result says nothing about assertions, and cleanup resets their count. */
    CU_ErrorCode status = CU_basic_run_tests();
    unsigned failures = CU_get_number_of_failures();
    CU_cleanup_registry();
    return status != CUE_SUCCESS || failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
