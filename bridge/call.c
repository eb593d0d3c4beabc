/* Remote calls. They travel through the gateway even within a cluster, since MPI cannot wake a
 * sleeping thread. A worker thread runs them, so that a long one holds up no message.
 *
 * While a function waits for a future, its thread runs calls that are nested more deeply. The
 * deepest call can therefore always run, and the stack grows only with the nesting. */
#include "bridge/rank.h"

#include "common/units.h"

#include <string.h>

#define REGISTRATION_S 10
#define LONGEST_NAME 255
#define DEEPEST 256

struct beo_invocation {
    struct beo_item result;
};

struct registration {
    char *name;
    beo_function *function;
};

static struct {
    struct registration *functions;
    size_t function_count;
    struct beo_items waiting;
    pthread_cond_t wanted;
    pthread_t worker;
    bool has_worker;
    bool stopping;
} calls = {.waiting = TAILQ_HEAD_INITIALIZER(calls.waiting), .wanted = PTHREAD_COND_INITIALIZER};

static _Thread_local int depth; /* of the call that this thread runs; 0 for none */

bool beo_call_is_running_here(void)
{
    return depth > 0;
}

static beo_function *find(const char *name)
{
    for (size_t i = 0; i < calls.function_count; i++)
        if (strcmp(calls.functions[i].name, name) == 0)
            return calls.functions[i].function;
    return NULL;
}

static void check_name(const char *call, const char *name)
{
    if (!name || strlen(name) > LONGEST_NAME)
        beo_rank_fail("%s: the name is NULL or has over %d characters", call, LONGEST_NAME);
}

void beo_register(const char *name, beo_function *function)
{
    check_name("beo_register", name);
    beo_lock();
    if (!function || find(name))
        beo_rank_fail("beo_register: \"%s\" is %s", name, function ? "taken" : "NULL");
    *BEO_APPEND(calls.functions, calls.function_count) =
        (struct registration){beo_strdup(name), function};
    beo_rank_notify();
    beo_unlock();
}

void beo_return(beo_reply *reply, const void *result, size_t size)
{
    if (size && !result)
        beo_rank_fail("beo_return: the result is NULL");
    reply->result.payload = beo_resize(reply->result.payload, size, 1);
    reply->result.length = size;
    if (size)
        memcpy(reply->result.payload, result, size);
}

/* A call to this very rank needs no journey. */
static void dispatch(const struct beo_item *model)
{
    if (model->peer == beo_self.rank) {
        beo_call_arrived(memcpy(beo_alloc(1, sizeof *model), model, sizeof *model));
    } else {
        beo_item_send(model);
        beo_progress_push();
    }
}

static beo_function *await_registration(const char *name, int caller)
{
    double deadline = beo_monotonic_seconds() + REGISTRATION_S;
    beo_function *function;
    while (!(function = find(name))) {
        if (beo_self.finishing || beo_monotonic_seconds() > deadline)
            beo_rank_fail("rank %d called \"%s\", which is not registered here", caller, name);
        beo_rank_sleep(0.1);
    }
    return function;
}

/* The lock is held, but not while the function runs. The payload ends with the name, a NUL and
 * the name's length, so that the argument keeps malloc's alignment. */
static void serve(struct beo_item *call)
{
    TAILQ_REMOVE(&calls.waiting, call, in_all);
    size_t length = (size_t)call->length;
    size_t tail = length < 2 ? SIZE_MAX : (size_t)(uint8_t)call->payload[length - 1] + 2;
    if (tail > length || call->payload[length - 2])
        beo_rank_fail("rank %d sent a malformed call", call->peer);
    beo_function *function = await_registration(call->payload + length - tail, call->peer);
    beo_reply reply = {{BEO_ITEM_RESULT, call->peer, .id = call->id, .owns_payload = true}};
    int outer = depth;
    depth = call->tag;
    beo_self.serving = true;
    beo_unlock();
    function(call->payload, length - tail, &reply);
    beo_item_free(call);
    beo_lock();
    depth = outer;
    beo_self.serving = outer > 0;
    dispatch(&reply.result);
}

static void *work(void *unused)
{
    beo_lock();
    while (!calls.stopping || !TAILQ_EMPTY(&calls.waiting))
        if (TAILQ_EMPTY(&calls.waiting))
            pthread_cond_wait(&calls.wanted, &beo_self.lock);
        else
            serve(TAILQ_FIRST(&calls.waiting));
    beo_unlock();
    return unused;
}

bool beo_call_serve_nested(void)
{
    if (!depth)
        return false;
    beo_lock();
    struct beo_item *call = TAILQ_FIRST(&calls.waiting);
    bool found = call && call->tag > depth;
    if (found)
        serve(call);
    beo_unlock();
    return found;
}

/* The deepest first, and otherwise in order of arrival. */
static void enqueue(struct beo_item *call)
{
    struct beo_item *last = TAILQ_LAST(&calls.waiting, beo_items);
    struct beo_item *later = last && last->tag < call->tag ? TAILQ_FIRST(&calls.waiting) : NULL;
    while (later && later->tag >= call->tag)
        later = TAILQ_NEXT(later, in_all);
    if (later)
        TAILQ_INSERT_BEFORE(later, call, in_all);
    else
        TAILQ_INSERT_TAIL(&calls.waiting, call, in_all);
    if (!calls.has_worker && !calls.stopping) {
        calls.worker = beo_bridge_thread(work, NULL);
        calls.has_worker = true;
    }
    pthread_cond_signal(&calls.wanted);
    if (beo_self.serving && call->tag > 1)
        beo_rank_notify();
}

void beo_call_arrived(struct beo_item *item)
{
    if (item->kind == BEO_ITEM_CALL) {
        enqueue(item);
        return;
    }
    struct beo_transfers *futures = &beo_self.peers[item->peer].futures;
    struct beo_transfer *future = TAILQ_FIRST(futures);
    while (future && future->id != item->id)
        future = TAILQ_NEXT(future, in_list);
    if (!future)
        beo_rank_fail("rank %d answers a call that is unknown here", item->peer);
    TAILQ_REMOVE(futures, future, in_list);
    future->buffer = item->payload;
    future->length = (size_t)item->length;
    beo_self.futures_open--;
    beo_transfer_complete(future);
    free(item);
}

void beo_calls_stop(void)
{
    beo_lock();
    calls.stopping = true;
    pthread_cond_signal(&calls.wanted);
    beo_unlock();
    if (calls.has_worker)
        pthread_join(calls.worker, NULL);
}

beo_future beo_call(int rank, const char *name, const void *argument, size_t size)
{
    beo_check_rank("beo_call", rank);
    check_name("beo_call", name);
    if (size && !argument)
        beo_rank_fail("beo_call: the argument is NULL");
    if (depth >= DEEPEST)
        beo_rank_fail("beo_call: \"%s\" is nested in %d other calls", name, DEEPEST);
    struct beo_buffer payload = {0};
    uint8_t name_length = (uint8_t)strlen(name);
    beo_buffer_reserve(&payload, size + name_length + 2);
    beo_buffer_add(&payload, argument, size);
    beo_buffer_add(&payload, name, name_length + 1U);
    beo_buffer_add(&payload, &name_length, 1);

    struct beo_transfer *future = beo_alloc(1, sizeof *future);
    future->is_future = true;
    beo_lock();
    future->id = ++beo_self.last_id;
    TAILQ_INSERT_TAIL(&beo_self.peers[rank].futures, future, in_list);
    beo_self.futures_open++;
    dispatch(&(struct beo_item){BEO_ITEM_CALL, rank, depth + 1, future->id, payload.length,
                                payload.data, .owns_payload = true});
    beo_unlock();
    return future;
}

static void check_future(beo_future future)
{
    if (!future || !future->is_future)
        beo_rank_fail("a future has been collected already, or does not come from beo_call");
}

int beo_ready(beo_future future)
{
    check_future(future);
    return future->state == BEO_TRANSFER_DONE;
}

int beo_first_ready(int count, const beo_future *futures)
{
    return beo_await(count, futures);
}

size_t beo_result_size(beo_future future)
{
    check_future(future);
    beo_await(1, &future);
    return future->length;
}

size_t beo_collect(beo_future *future, void *result, size_t capacity)
{
    size_t size = beo_result_size(*future);
    if (size > (result ? capacity : 0))
        beo_rank_fail("beo_collect: the result has %zu bytes, but there is room for %zu", size,
                      result ? capacity : 0);
    if (size)
        memcpy(result, (*future)->buffer, size);
    free((*future)->buffer);
    free(*future);
    *future = NULL;
    return size;
}
