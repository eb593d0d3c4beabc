/* run_input.h - our standard input, passed to an mpirun on a launch host that is a node. */
#ifndef BEO_CLI_RUN_INPUT_H
#define BEO_CLI_RUN_INPUT_H

#include "provision/ssh/ssh.h"

/* Starts zeroed. */
struct beo_run_input {
    struct beo_exec_stdin *watcher;
    struct beo_ssh_command *command;
};

/* Sends the command the next bytes, or the end, as soon as there are any. NULL stops it. */
void beo_run_input_feed(struct beo_run_input *input, struct beo_ssh_command *command);

#endif
