#include "common/alloc.h"
#include "tests/unit/unit.h"
#include "web/guard.h"

#include <string.h>

#define TOKEN "0123456789abcdef"
#define BEARER "Bearer " TOKEN
#define HOST "127.0.0.1:8642"

static unsigned refusal(struct beo_web_headers headers, const char *token)
{
    const char *why = NULL;
    unsigned status = beo_web_refusal(&headers, token, &why);
    CU_ASSERT_EQUAL(status != 0, why != NULL);
    return status;
}

static void only_loopback_names_are_answered(void)
{
    const char *good[] = {HOST, "127.0.0.1", "localhost:9", "LocalHost", "[::1]:8080"};
    const char *bad[] = {NULL,           "",           "example.org",    "localhost.example.org",
                         "127.0.0.10",   "localhost:", "localhost:80@x", "127.0.0.1.example.org:80",
                         "a.localhost:1"};
    for (size_t i = 0; i < BEO_COUNT(good); i++)
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){good[i], NULL, NULL, BEARER}, TOKEN), 0);
    for (size_t i = 0; i < BEO_COUNT(bad); i++) {
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){bad[i], NULL, NULL, BEARER}, TOKEN), 403);
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){.host = bad[i]}, NULL), 403);
    }
}

static void other_sites_are_refused_even_with_the_token(void)
{
    const char *origins[] = {"null",
                             "",
                             "http://127.0.0.1:8643",
                             "http://localhost:8642",
                             "http://127.0.0.1",
                             "http://example.org"};
    const char *sites[] = {"same-site", "cross-site", ""};
    for (size_t i = 0; i < BEO_COUNT(origins); i++)
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){HOST, origins[i], NULL, BEARER}, TOKEN),
                        403);
    for (size_t i = 0; i < BEO_COUNT(sites); i++)
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){HOST, NULL, sites[i], BEARER}, TOKEN),
                        403);
    struct beo_web_headers own = {HOST, "http://" HOST, "same-origin", BEARER};
    CU_ASSERT_EQUAL(refusal(own, TOKEN), 0);
}

static void a_link_from_anywhere_opens_the_page(void)
{
    CU_ASSERT_EQUAL(refusal((struct beo_web_headers){HOST, NULL, "cross-site", NULL}, NULL), 0);
}

static void only_the_whole_token_will_do(void)
{
    const char *bad[] = {NULL, "", "Bearer", "Bearer ", TOKEN, ("Basic " TOKEN), (BEARER "0")};
    for (size_t i = 0; i < BEO_COUNT(bad); i++)
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){HOST, NULL, NULL, bad[i]}, TOKEN), 401);
    for (int round = 0; round < 2000; round++) {
        char given[] = BEARER;
        size_t at = strlen("Bearer ") + unit_random(strlen(TOKEN));
        given[at] = (char)(given[at] ^ (char)(1 + unit_random(127)));
        CU_ASSERT_EQUAL(refusal((struct beo_web_headers){HOST, NULL, NULL, given}, TOKEN), 401);
    }
    CU_ASSERT_EQUAL(refusal((struct beo_web_headers){HOST, NULL, NULL, "bearer  " TOKEN}, TOKEN),
                    0);
}

static void a_plain_name_stays_in_its_folder(void)
{
    const char *good[] = {"pi.c", "my solver.f90", "-n", ".hidden", "größe.c", "a..b"};
    const char *bad[] = {"", ".", "..", "../x", "/etc/passwd", "a/b", "a\nb", "\xff"};
    for (size_t i = 0; i < BEO_COUNT(good); i++)
        CU_ASSERT(beo_web_plain_name(good[i]));
    for (size_t i = 0; i < BEO_COUNT(bad); i++)
        CU_ASSERT_FALSE(beo_web_plain_name(bad[i]));
    char longest[257] = "";
    CU_ASSERT(beo_web_plain_name(memset(longest, 'x', 255)));
    CU_ASSERT_FALSE(beo_web_plain_name(memset(longest, 'x', 256)));
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(only_loopback_names_are_answered),
    UNIT_TEST(other_sites_are_refused_even_with_the_token),
    UNIT_TEST(a_link_from_anywhere_opens_the_page),
    UNIT_TEST(only_the_whole_token_will_do),
    UNIT_TEST(a_plain_name_stays_in_its_folder),
    {0},
};
