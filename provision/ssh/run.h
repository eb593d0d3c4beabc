/* run.h - a command under way.
 *
 * The command runs on the node as plainly as under ssh, but first prints the id of its process
 * session: the greeting. Dropping a channel kills nothing, so stopping takes a second command, the
 * guard, which kills that session when its own input ends. A command gets a guard when it must
 * stop, or once it has run for a second; the many that are quicker pay nothing. */
#ifndef BEO_PROVISION_SSH_RUN_H
#define BEO_PROVISION_SSH_RUN_H

#include "provision/ssh/internal.h"

struct beo_ssh_run {
    TAILQ_ENTRY(beo_ssh_run) in_session;
    struct beo_ssh_command *command;
    enum {
        RUN_WAITING,
        RUN_REQUESTING,
        RUN_RUNNING,
        RUN_OVER, /* the command has its outcome, and waits for its guard */
    } phase;
    LIBSSH2_CHANNEL *channel;
    double began; /* 0 until it is its turn */

    char *line;                /* for the login shell; NULL if program does the work */
    struct beo_buffer program; /* for sh to read from standard input */
    enum {
        SUDO_DONE, /* or not needed */
        SUDO_STARTING,
        SUDO_PROMPTING,
    } sudo;
    int sudo_tries;             /* which of the passwords it last gave, from 1 */
    struct beo_buffer preamble; /* goes before any input: a password, then the program */
    struct beo_buffer held[2];  /* output from before the greeting */
    bool greeted;
    long process_session; /* 0 if unknown */

    struct beo_buffer queue; /* streamed input */
    size_t sent;             /* of queue, or of the command's input */
    bool wants_input;
    bool input_ended;
    bool eof_sent;
    bool paused;

    enum beo_ssh_outcome stopping; /* why; PENDING if it is not */
    double stopping_since;
    struct beo_ssh_command *guard;
    int guards_started;
    bool guard_succeeded;
    bool is_guard;

    void (*on_finished)(struct beo_ssh_session *session, void *context); /* for blocking calls */
    void *finished_context;
};

/* The command that a session would leave without a guard. */
struct beo_ssh_orphan {
    long process_session; /* 0 for none */
    bool sudo;
};

/* undertaker.c */
void beo_run_tell_undertaker(const struct beo_ssh_run *run);

/* run.c */
char *beo_run_guard_script(void); /* for the caller to free */
void beo_run_step(struct beo_ssh_run *run);
void beo_run_stop(struct beo_ssh_run *run, enum beo_ssh_outcome why);
void beo_run_deliver(struct beo_ssh_run *run, enum beo_ssh_stream stream, const char *bytes,
                     size_t length);
/* Gives the command its outcome, and lets go of the channel. */
void beo_run_conclude(struct beo_ssh_run *run, enum beo_ssh_outcome outcome, const char *format,
                      ...) BEO_PRINTF(3, 4);
/* For a run that was stopping; gone tells whether its processes are known to be. */
void beo_run_conclude_stopped(struct beo_ssh_run *run, bool gone);

/* launch.c */
void beo_run_prepare(struct beo_ssh_run *run);
/* Sends the exec request, and returns libssh2's result. */
int beo_run_request(struct beo_ssh_run *run);
/* Takes all output, and delivers what follows the greeting. */
void beo_run_receive(struct beo_ssh_run *run, enum beo_ssh_stream stream, const char *bytes,
                     size_t length);
void beo_run_answer_sudo(struct beo_ssh_run *run);
/* For a command that ended before any greeting. True if that settled its outcome. */
bool beo_run_explain_silence(struct beo_ssh_run *run, int status);

#endif
