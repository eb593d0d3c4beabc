#include "monitor/recent.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

static const char *shown(double value, bool exact)
{
    static char text[BEO_NUMBER_MAX_TEXT];
    *beo_number_put(text, value, exact) = '\0';
    return text;
}

static void numbers_keep_what_matters(void)
{
    ASSERT_TEXT(shown(0, false), "0");
    ASSERT_TEXT(shown(33.3333, false), "33.333");
    ASSERT_TEXT(shown(0.05, false), "0.05");
    ASSERT_TEXT(shown(-0.25, false), "-0.25");
    ASSERT_TEXT(shown(-0.0001, false), "0");
    ASSERT_TEXT(shown(999.9999, false), "1000");
    ASSERT_TEXT(shown(1234.6, false), "1235");
    ASSERT_TEXT(shown(4000000000000001, false), "4000000000000001");
    ASSERT_TEXT(shown(NAN, false), "");
    ASSERT_TEXT(shown(INFINITY, false), "");
    ASSERT_TEXT(shown(1e19, false), "");
}

static void own_metrics_are_not_rounded(void)
{
    ASSERT_TEXT(shown(1.5e-7, true), "1.5e-07");
    ASSERT_TEXT(shown(1234.5, true), "1234.5");
    ASSERT_TEXT(shown(-1.23456789012345e-300, true), "-1.23456789012345e-300");
    ASSERT_TEXT(shown(-0.0, true), "0");
    ASSERT_TEXT(shown(INFINITY, true), "");
}

static void a_row_reads_as_an_update(void)
{
    struct beo_row row = {.time = 1800000000};
    beo_row_fill(&row, (double[]){1.5, NAN, -2}, 3, false);
    char text[BEO_ROW_MAX_TEXT];
    CU_ASSERT_EQUAL(beo_row_format(&row, text), strlen("1800000000:1.5:U:-2"));
    ASSERT_TEXT(text, "1800000000:1.5:U:-2");
}

static void random_rows_come_back(void)
{
    static struct beo_row sent[300];
    struct beo_rows rows = {0};
    double values[BEO_ROW_MAX_WIDTH] = {0};
    for (size_t i = 0; i < BEO_COUNT(sent); i++) {
        for (size_t changes = unit_random(40); changes > 0; changes--) {
            double value =
                ((double)unit_random(2000) - 1000) * pow(10, (double)unit_random(22) - 6);
            values[unit_random(BEO_ROW_MAX_WIDTH)] = unit_random(8) ? value : NAN;
        }
        sent[i].time = (int64_t)unit_random(2000000000);
        sent[i].span = (int64_t)unit_random(4000);
        beo_row_fill(&sent[i], values, 1 + unit_random(BEO_ROW_MAX_WIDTH), unit_random(2));
        beo_rows_add(&rows, &sent[i]);
    }
    beo_rows_seal(&rows);
    struct beo_rows_reader reader;
    size_t count = 0;
    for (beo_rows_read(&rows, &reader); beo_rows_next(&reader); count++) {
        char got[BEO_ROW_MAX_TEXT], expected[BEO_ROW_MAX_TEXT];
        beo_row_format(&reader.row, got);
        beo_row_format(&sent[count], expected);
        ASSERT_TEXT(got, expected);
        CU_ASSERT_EQUAL(reader.row.span, sent[count].span);
    }
    CU_ASSERT_EQUAL(count, BEO_COUNT(sent));
    beo_rows_free(&rows);
}

static void add(struct beo_recent *recent, int64_t time, int64_t span, double value)
{
    struct beo_row row = {.time = time, .span = span};
    beo_row_fill(&row, &value, 1, false);
    beo_recent_add(recent, &row);
}

/* A digit for each second, and a dash for unknown. */
static const char *last_seconds(const struct beo_recent *recent, int64_t to, size_t seconds)
{
    static char text[200];
    double values[200];
    for (size_t i = 0; i < seconds; i++)
        values[i] = NAN;
    beo_recent_read(recent, &(size_t){0}, 1, to, seconds, values);
    for (size_t i = 0; i < seconds; i++)
        text[i] = (char)(isnan(values[i]) ? '-' : '0' + (int)values[i]);
    text[seconds] = '\0';
    return text;
}

static void recent_rows_fill_their_span_and_no_more(void)
{
    struct beo_recent recent = {0};
    add(&recent, 1001, 1, 1);
    add(&recent, 1004, 3, 2);
    add(&recent, 1004, 1, 9); /* the same second again */
    add(&recent, 1006, 1, 3); /* a second lost to rounding */
    add(&recent, 1010, 1, 4); /* a true gap */
    ASSERT_TEXT(last_seconds(&recent, 1011, 12), "-122233---4-");
    ASSERT_TEXT(last_seconds(&recent, 1003, 2), "22");
    add(&recent, 500, 1, 5); /* the clock stepped back */
    ASSERT_TEXT(last_seconds(&recent, 500, 2), "-5");
    ASSERT_TEXT(last_seconds(&recent, 1010, 2), "--");
    beo_recent_free(&recent);
}

static void two_minutes_are_always_there(void)
{
    struct beo_recent recent = {0};
    for (int64_t time = 1; time < 500; time++) {
        add(&recent, time, 1, 7);
        if (time >= 120)
            CU_ASSERT_EQUAL(strspn(last_seconds(&recent, time, 120), "7"), 120);
    }
    ASSERT_TEXT(last_seconds(&recent, 340, 3), "---");
    beo_recent_free(&recent);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(numbers_keep_what_matters),
    UNIT_TEST(own_metrics_are_not_rounded),
    UNIT_TEST(a_row_reads_as_an_update),
    UNIT_TEST(random_rows_come_back),
    UNIT_TEST(recent_rows_fill_their_span_and_no_more),
    UNIT_TEST(two_minutes_are_always_there),
    {0},
};
