#include "tui/moment.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define HOUR 3600L
#define DAY (24 * HOUR)

static const struct {
    int64_t seconds;
    const char *name;
} spans[] = {
    {BEO_SHORTEST_SPAN_S, "1 min"}, {300, "5 min"}, {900, "15 min"},     {HOUR, "1 hour"},
    {6 * HOUR, "6 hours"},          {DAY, "1 day"}, {7 * DAY, "1 week"}, {30 * DAY, "1 month"},
    {BEO_LONGEST_SPAN_S, "1 year"},
};

int64_t beo_span_step(int64_t span_s, int direction)
{
    int64_t shorter = BEO_SHORTEST_SPAN_S;
    for (size_t i = 0; i < BEO_COUNT(spans); i++) {
        if (direction > 0 && spans[i].seconds > span_s)
            return spans[i].seconds;
        if (spans[i].seconds < span_s)
            shorter = spans[i].seconds;
    }
    return direction > 0 ? BEO_LONGEST_SPAN_S : shorter;
}

struct beo_shown beo_span_name(int64_t span_s)
{
    struct beo_shown shown = beo_show_duration((double)span_s);
    for (size_t i = 0; i < BEO_COUNT(spans); i++)
        if (spans[i].seconds == span_s)
            snprintf(shown.text, sizeof shown.text, "%s", spans[i].name);
    return shown;
}

static bool parse_calendar(const char *text, int64_t now, int64_t *moment)
{
    static const char *const formats[] = {
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
        "%Y-%m-%d",          "%H:%M:%S",          "%H:%M",
    };
    bool yesterday = strncasecmp(text, "yesterday ", 10) == 0;
    for (size_t i = 0; i < BEO_COUNT(formats); i++) {
        bool dated = formats[i][1] == 'Y';
        struct tm fields;
        localtime_r(&(time_t){(time_t)now}, &fields);
        fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
        const char *end = strptime(text + (yesterday ? 10 : 0), formats[i], &fields);
        if (!end || *end || (dated && yesterday))
            continue;
        fields.tm_isdst = -1;
        struct tm normal = fields;
        *moment = mktime(&normal);
        if (dated)
            return normal.tm_mday == fields.tm_mday;
        fields.tm_mday -= yesterday || *moment > now;
        *moment = mktime(&fields);
        return true;
    }
    return false;
}

static bool parse_age(char *text, int64_t now, int64_t *moment)
{
    if (beo_parse_integer(text, 1000000000, INT64_MAX, moment, NULL) == 0)
        return true;
    size_t length = strlen(text);
    if (length > 4 && strcasecmp(text + length - 4, " ago") == 0)
        text[length - 4] = '\0';
    double seconds;
    /* "0312" is more likely a time of day than 312 seconds, so a unit is required. */
    if (!text[strspn(text, "-0123456789.")] ||
        beo_parse_duration(text + (*text == '-'), &seconds, NULL) < 0)
        return false;
    *moment = now - (int64_t)seconds;
    return true;
}

int beo_moment_parse(const char *text, int64_t now, int64_t *moment, struct beo_error *err)
{
    char *copy = beo_strdup(text);
    char *trimmed = beo_text_trim(copy);
    int64_t found = 0;
    bool present = strcasecmp(trimmed, "now") == 0;
    bool understood = parse_calendar(trimmed, now, &found) || parse_age(trimmed, now, &found);
    free(copy);
    if (!present && (!understood || found <= 0))
        return beo_fail(err, "\"%s\" is not a time such as 03:12, 2h or 2031-05-17 03:12", text);
    if (found > now)
        return beo_fail(err, "\"%s\" is in the future", text);
    *moment = found;
    return 0;
}
