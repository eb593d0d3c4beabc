/* exec.h - run a command on many nodes and show what they print, the way `beo exec` does. */
#ifndef BEO_CLI_EXEC_H
#define BEO_CLI_EXEC_H

#include "cli/login.h"

// clang-format off
/* Rows for the option table of a command that calls beo_exec_style_from(). */
#define BEO_EXEC_STYLE_OPTIONS \
    {"gather", 'b', NULL, "show equal output once, under the names of its nodes"}, \
    {"gather-all", 'B', NULL, "the same, with standard error"}, \
    {"by-node", 'L', NULL, "label lines in the order of the nodes; with -b, by node set"}, \
    {"no-label", 'N', NULL, "leave out the node's name before each line"}, \
    {"quiet", 'q', NULL, "do not name nodes that exit with an error"}, \
    {"max-status", 'S', NULL, "exit with the largest status of any node"}
// clang-format on

struct beo_exec_style {
    bool label;
    bool gather;
    bool gather_errors;
    bool by_node;
    bool json;
    bool quiet;
    bool max_status;
};

/* One command on each of some sessions. */
struct beo_exec_round {
    struct beo_exec_style style;
    struct beo_ssh_session *const *sessions;
    size_t count;
    struct beo_ssh_command model; /* without callbacks */
    /* May adapt a node's copy of the model just before it starts. */
    void (*adapt)(void *context, size_t index, struct beo_ssh_command *command);
    void *context;
    size_t fanout;
    bool keep_sessions; /* if not, the login's max_open should be fanout */
    bool forward_input;
};

struct beo_exec_style beo_exec_style_from(const struct beo_cli *cli);

/* Blocks, prints, and returns the exit status. *stop, if given, tells whether output has failed
 * for good. */
int beo_exec_run(const struct beo_exec_round *round, bool *stop);

/* Runs each line of standard input as a round, over the same sessions. */
int beo_exec_shell(struct beo_exec_round *round);

#endif
