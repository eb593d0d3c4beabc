#include "agents/modes.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#define OPTIONS_MAX 8

int beo_mode_fail(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = beo_vformat(format, args);
    va_end(args);
    fprintf(stderr, "beo-agent: %s\n", beo_text_clean(text, false));
    free(text);
    return status;
}

int beo_mode_parse(int argc, char **argv, const struct beo_mode_option *options, bool operands)
{
    struct option table[OPTIONS_MAX + 1] = {{0}};
    for (int i = 0; i < OPTIONS_MAX && options[i].name; i++)
        table[i] = (struct option){options[i].name,
                                   options[i].text ? required_argument : no_argument, NULL, i};
    opterr = 0;
    for (int found; (found = getopt_long(argc, argv, ":", table, NULL)) != -1;) {
        if (found >= OPTIONS_MAX)
            exit(beo_mode_fail(2, "%s: %s '%s'; see beo-agent --help", argv[0],
                               found == ':' ? "no value for" : "unknown option", argv[optind - 1]));
        if (options[found].text)
            *options[found].text = optarg;
        else
            *options[found].flag = true;
    }
    if (!operands && optind < argc)
        exit(beo_mode_fail(2, "%s: unexpected '%s'; see beo-agent --help", argv[0], argv[optind]));
    return optind;
}

int beo_mode_open_root(const char *path)
{
    int root = open(path ? path : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        exit(beo_mode_fail(2, "--root %s: %s", path ? path : "/", strerror(errno)));
    return root;
}
