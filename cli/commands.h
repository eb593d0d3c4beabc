/* commands.h - the table of commands, and the parser and help that read it. */
#ifndef BEO_CLI_COMMANDS_H
#define BEO_CLI_COMMANDS_H

#include "cli/cli.h"

#include <stdio.h>

extern const struct beo_command *const beo_commands[];
extern const size_t beo_command_count;

/* Ends with a zeroed row. */
extern const struct beo_option beo_shared_options[];

/* NULL if there is none, with the nearest one named in err. */
const struct beo_command *beo_command_find(const char *name, struct beo_error *err);

/* Fills in command (NULL if none was named), given and args, which point into argv. */
int beo_cli_parse(struct beo_cli *cli, int argc, char **argv, struct beo_error *err);

/* Frees all that cli holds, and zeroes it. */
void beo_cli_release(struct beo_cli *cli);

/* For one command, or for beo itself if command is NULL. */
void beo_help_print(const struct beo_command *command, FILE *out);

#endif
