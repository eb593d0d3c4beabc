/* Messages on stderr and JSON on stdout. */
#include "cli/cli.h"

#include "common/text.h"

static void BEO_PRINTF(1, 0) say(const char *format, va_list args)
{
    char *text = beo_vformat(format, args);
    fflush(stdout);
    fprintf(stderr, "beo: %s\n", beo_text_clean(text, true));
    free(text);
}

int beo_cli_say(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    return status;
}

int beo_cli_fail(int status, const struct beo_error *err)
{
    return beo_cli_say(status, "%s", err->text);
}

int beo_cli_usage(const struct beo_cli *cli, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    const struct beo_command *command = cli->command;
    if (command)
        fprintf(stderr, "Usage: beo %s %s\nMore: beo %s --help\n", command->name, command->usage,
                command->name);
    else
        fputs("More: beo --help\n", stderr);
    return BEO_EXIT_USAGE;
}

void beo_cli_print_json(json_t *report)
{
    char *text = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    puts(text ? text : "null");
    free(text);
    json_decref(report);
}
