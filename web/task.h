/* task.h - the programs that run for one request, on an event loop of that request's thread.
 * The loop turns only while the client is ready for more, so a slow reader slows them. */
#ifndef BEO_WEB_TASK_H
#define BEO_WEB_TASK_H

#include "common/process.h"
#include "web/request.h"

struct beo_web_call {
    struct beo_web_task *task;
    struct beo_list argv;
    struct beo_process process; /* its context is this call */
    uv_timer_t timer;           /* for the owner, to start it again; so is its data */
    struct beo_buffer answer;   /* of beo_web_call_run */
    bool too_large;
    void *context; /* freed with the task */
};

struct beo_web_task {
    uv_loop_t loop;
    uv_poll_t client;
    bool abandoned; /* the client has left, or the server stops */
    struct beo_web_call **calls;
    size_t call_count;
    struct beo_buffer pending; /* what a stream sends next */
    size_t sent;
    bool broken; /* a stream must not seem complete */
};

/* Returns NULL after replying with the cause. */
struct beo_web_task *beo_web_task_create(struct beo_web_request *request);
/* Stops what still runs, and waits for it. */
void beo_web_task_destroy(struct beo_web_task *task);
/* Replies with whatever the calls add to pending, until all have ended. Takes over the task. */
void beo_web_task_stream(struct beo_web_task *task, struct beo_web_request *request,
                         const char *type);

/* A program with no terminal to ask on, in folder unless that is NULL. The caller adds to argv. */
struct beo_web_call *beo_web_call_add(struct beo_web_task *task, const char *folder);
/* The same for `beo WORDS` on a cluster. */
struct beo_web_call *beo_web_call_beo(struct beo_web_task *task,
                                      const struct beo_web_settings *settings, const char *cluster,
                                      const char *folder, const char *words);
/* Starts it, or starts it again, with the callbacks that its process has. */
void beo_web_call_start(struct beo_web_call *call);
/* Starts it, and streams what it prints. If it fails, the stream breaks off. */
void beo_web_call_pipe(struct beo_web_call *call, bool with_stderr);

enum beo_web_manner {
    BEO_WEB_STRICT,   /* only exit status 0 is an answer */
    BEO_WEB_TOLERANT, /* so is 1 with a report, as when a node is down */
    BEO_WEB_CHANGES,  /* like strict, and is finished even if the client leaves */
};

/* Why beo failed, without its name and the help that suits only a command line. The caller frees
 * it. */
char *beo_web_complaint(const struct beo_process *process);
/* Blocks, and gathers its stdout in answer. Returns 0, or -1 after replying with the cause. */
int beo_web_call_run(struct beo_web_call *call, enum beo_web_manner manner,
                     struct beo_web_request *request);

#endif
