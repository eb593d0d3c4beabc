#include "provision/ssh/pattern.h"

#include <string.h>

/* Only the last star is ever retried, which keeps the time within pattern times text. */
static bool matches(const char *pattern, const char *end, const char *text)
{
    const char *after_star = NULL;
    const char *starred_text = NULL;
    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            starred_text = text;
        } else if (pattern < end && (*pattern == '?' || *pattern == *text)) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++starred_text;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

bool beo_ssh_patterns_match(const char *patterns, const char *text)
{
    bool found = false;
    for (const char *next = patterns; *next;) {
        const char *end = strchrnul(next, ',');
        bool negated = *next == '!';
        if (matches(next + negated, end, text)) {
            if (negated)
                return false;
            found = true;
        }
        next = *end ? end + 1 : end;
    }
    return found;
}

char *beo_ssh_lower(char *text)
{
    for (char *letter = text; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)(*letter - 'A' + 'a');
    return text;
}
