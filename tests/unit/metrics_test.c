/* The metric table, time in the step from samples to values, and the agent's set-up. */
#include "common/agent.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define ID "00112233445566778899aabbccddeeff"

static void every_metric_has_names_of_its_own(void)
{
    for (int id = 0; id < BEO_METRIC_COUNT; id++) {
        CU_ASSERT_EQUAL(beo_metric_find(beo_metrics[id].name), id);
        CU_ASSERT(beo_custom_name_valid(beo_metrics[id].column));
        for (int other = 0; other < id; other++)
            CU_ASSERT_STRING_NOT_EQUAL(beo_metrics[id].column, beo_metrics[other].column);
    }
    CU_ASSERT_EQUAL(beo_metric_find("Load1"), BEO_LOAD1);
    CU_ASSERT_EQUAL(beo_metric_find("load"), -1);
}

static struct beo_sample sample_at(uint64_t boot_ms, uint64_t bytes)
{
    struct beo_sample sample = {.boot_ms = boot_ms};
    sample.raw[BEO_RAW_NET_RX_BYTES] = bytes;
    return sample;
}

static double rate(const struct beo_sample *before, const struct beo_sample *after)
{
    double values[BEO_METRIC_COUNT];
    beo_sample_values(before, after, NAN, values);
    return values[BEO_NET_RX_BYTES_PER_S];
}

static void rates_go_by_the_nodes_steady_clock(void)
{
    struct beo_sample before = sample_at(1000, 0);
    struct beo_sample late = sample_at(3500, 5000);
    late.raw[BEO_RAW_CLOCK_MS] = 86400000;
    CU_ASSERT_EQUAL(rate(&before, &late), 2000);
    CU_ASSERT(isnan(rate(&late, &late)) && isnan(rate(&late, &before)) && isnan(rate(NULL, &late)));
}

static void a_reboot_or_restart_is_a_gap_though_counts_rise(void)
{
    static const enum beo_raw_id marks[] = {BEO_RAW_BOOT_ID, BEO_RAW_RUN_ID, BEO_RAW_NET_EPOCH};
    for (size_t i = 0; i < BEO_COUNT(marks); i++) {
        struct beo_sample before = sample_at(1000, 0);
        struct beo_sample after = sample_at(2000, 5000);
        after.raw[marks[i]]++;
        CU_ASSERT(isnan(rate(&before, &after)));
    }
}

static void skew_is_the_nodes_clock_less_the_heads(void)
{
    double values[BEO_METRIC_COUNT];
    struct beo_sample sample = sample_at(60000, 0);
    sample.raw[BEO_RAW_CLOCK_MS] = 1700003540000;
    beo_sample_values(NULL, &sample, 1700000000, values);
    CU_ASSERT_EQUAL(values[BEO_CLOCK_SKEW_S], 3600);
    sample.raw[BEO_RAW_CLOCK_MS] = (uint64_t)-50000;
    beo_sample_values(NULL, &sample, 1700000000, values);
    CU_ASSERT_EQUAL(values[BEO_CLOCK_SKEW_S], 10 - 1700000000);
}

static void the_master_key_is_made_once_and_kept_private(void)
{
    uint8_t first[BEO_KEY_BYTES];
    uint8_t second[BEO_KEY_BYTES];
    struct beo_error err;
    CU_ASSERT_EQUAL(beo_agent_master_key("state", false, first, &err), -1);
    CU_ASSERT_EQUAL(beo_agent_master_key("state", true, first, &err), 0);
    CU_ASSERT_EQUAL(beo_agent_master_key("state", true, second, &err), 0);
    CU_ASSERT(memcmp(first, second, sizeof first) == 0);
    struct stat status;
    CU_ASSERT(stat("state/keys/agents.key", &status) == 0 && (status.st_mode & 0777) == 0600);
    unit_write("state/keys/agents.key", "beo agents key 1\nabc\n");
    CU_ASSERT_EQUAL(beo_agent_master_key("state", true, first, &err), -1);
    ASSERT_CONTAINS(err.text, "damaged");
}

static void a_nodes_key_never_changes(void)
{
    /* openssl mac -macopt hexkey:0100...00 -macopt size:32 BLAKE2BMAC, over the id. */
    struct beo_agent_config config = {.id = ID};
    beo_agent_key((const uint8_t[BEO_KEY_BYTES]){1}, config.id, config.key);
    char *text = beo_agent_config_text(&config);
    ASSERT_CONTAINS(text,
                    "\nkey 18e2d4c55bc51a315c2ed210298b9323c1fd12d038630eb1dfad214276dfe604\n");
    free(text);
}

static void a_config_reads_back_and_a_bad_one_is_explained(void)
{
    struct beo_agent_config config = {ID, {1, [31] = 2}, "fd00::1", 8650, "/srv/my metrics"};
    struct beo_agent_config loaded;
    struct beo_error err;
    char *text = beo_agent_config_text(&config);
    unit_write("agent.conf", text);
    free(text);
    CU_ASSERT_FATAL(beo_agent_config_load(&loaded, "agent.conf", &err) == 0);
    CU_ASSERT(memcmp(loaded.key, config.key, BEO_KEY_BYTES) == 0 && loaded.port == 8650);
    ASSERT_TEXT(loaded.id, ID);
    ASSERT_TEXT(loaded.address, "fd00::1");
    ASSERT_TEXT(loaded.metrics, "/srv/my metrics");
    static const char *const cases[][2] = {
        {"version 1\naddress head\n", "agent.conf:2: address: 'head' is not a numeric address"},
        {"\r\nkey 12\r\n", "agent.conf:2: key: must be 64 hexadecimal digits"},
        {"version 2\n", "agent.conf:1: version"},
        {"prot 1\n", "agent.conf:1: unknown setting 'prot'"},
        {"version 1\n", "agent.conf: no 'id' line"},
    };
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        unit_write("agent.conf", cases[i][0]);
        CU_ASSERT_EQUAL(beo_agent_config_load(&loaded, "agent.conf", &err), -1);
        ASSERT_CONTAINS(err.text, cases[i][1]);
    }
}

/* A test program has no agents beside it. */
static void a_missing_agent_says_what_to_install(void)
{
    struct beo_error err;
    bool arm = strcmp(BEO_AGENT_ARCH, "armhf") == 0;
    CU_ASSERT_PTR_NULL(beo_agent_path(arm ? "aarch64" : "armv7l", &err));
    ASSERT_CONTAINS(err.text, arm ? "libsodium-dev:arm64" : "gcc-arm-linux-gnueabihf");
    CU_ASSERT_PTR_NULL(beo_agent_path("../../bin/sh", &err));
    ASSERT_CONTAINS(err.text, "no agent for");
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(every_metric_has_names_of_its_own),
    UNIT_TEST(rates_go_by_the_nodes_steady_clock),
    UNIT_TEST(a_reboot_or_restart_is_a_gap_though_counts_rise),
    UNIT_TEST(skew_is_the_nodes_clock_less_the_heads),
    UNIT_TEST(the_master_key_is_made_once_and_kept_private),
    UNIT_TEST(a_nodes_key_never_changes),
    UNIT_TEST(a_config_reads_back_and_a_bad_one_is_explained),
    UNIT_TEST(a_missing_agent_says_what_to_install),
    {0},
};
