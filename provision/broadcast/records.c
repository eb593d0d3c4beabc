#include "provision/broadcast/records.h"

#include <string.h>

/* GNU's tools start a line with a backslash if they have escaped its name. */
static void unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from++) {
        if (from[0] == '\\' && from[1]) {
            from++;
            *to++ = (char)(*from == 'n' ? '\n' : *from == 'r' ? '\r' : *from);
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

bool beo_record_next(char **cursor, struct beo_record *record)
{
    char *mark = strstr(*cursor, BEO_RECORD_MARK);
    if (!mark)
        return false;
    char *name = mark + strlen(BEO_RECORD_MARK);
    const char *next_mark = strstr(name, BEO_RECORD_MARK);
    char *end = memrchr(name, '\n', next_mark ? (size_t)(next_mark - name) : strlen(name));
    if (!end)
        return false;
    *mark = *end = '\0';
    bool escaped = **cursor == '\\';
    if (escaped)
        unescape(name);
    *record = (struct beo_record){*cursor + escaped, name};
    *cursor = end + 1;
    return true;
}
