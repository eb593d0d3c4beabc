/* beo-bridge.h - one set of ranks across MPI jobs on several clusters. See beo-bridge(3).
 *
 * Compile with the cluster's own mpicc. The library holds no MPI code, so one copy serves every
 * implementation. Any thread may make any call, but only one at a time may be in a collective.
 * As under MPI's default handler, an error ends the whole program, on every cluster. */
#ifndef BEO_BRIDGE_H
#define BEO_BRIDGE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BEO_ANY_SOURCE (-1)
#define BEO_ANY_TAG (-1)
#define BEO_PROC_NULL (-2) /* a rank to and from which nothing travels */

typedef enum beo_type {
    BEO_BYTE,
    BEO_CHAR,
    BEO_INT,
    BEO_UNSIGNED,
    BEO_LONG,
    BEO_INT64,
    BEO_UINT64,
    BEO_FLOAT,
    BEO_DOUBLE
} beo_type;

typedef enum beo_op {
    BEO_SUM,
    BEO_PROD,
    BEO_MIN,
    BEO_MAX
} beo_op;

typedef struct beo_status {
    int source;
    int tag;
    int count; /* of elements received */
} beo_status;

typedef struct beo_transfer *beo_request; /* NULL once it has completed */
typedef struct beo_transfer *beo_future;  /* NULL once it has been collected */
typedef struct beo_invocation beo_reply;

/* beo_init(&argc, &argv), in beo-bridge-mpi.h, comes first and returns when every cluster has
 * joined. It starts MPI, unless the program has done so with MPI_THREAD_MULTIPLE. */

/* Collective. Serves calls until every rank is here, and ends MPI if beo_init() started it. */
void beo_finalize(void);
/* Ends every rank on every cluster, this one with the exit status given. */
void beo_abort(int status, const char *why) __attribute__((noreturn));

/* Ranks count through cluster 0, then cluster 1, each in the order of its MPI_COMM_WORLD. */
int beo_rank(void);
int beo_size(void);
int beo_cluster_count(void);
int beo_cluster_of(int rank);
const char *beo_cluster_name(int cluster);

/* ---- Messages. They match, and keep their order, as in MPI. A status may be NULL. ---- */

void beo_send(const void *buffer, int count, beo_type type, int destination, int tag);
void beo_recv(void *buffer, int count, beo_type type, int source, int tag, beo_status *status);
void beo_isend(const void *buffer, int count, beo_type type, int destination, int tag,
               beo_request *request);
void beo_irecv(void *buffer, int count, beo_type type, int source, int tag, beo_request *request);

void beo_wait(beo_request *request, beo_status *status);
/* Returns 1 if the request has completed, else 0. */
int beo_test(beo_request *request, beo_status *status);
void beo_waitall(int count, beo_request *requests, beo_status *statuses);
/* Returns the index of the one that completed, or -1 if all are NULL. */
int beo_waitany(int count, beo_request *requests, beo_status *status);

/* ---- Collectives, over all ranks. A reduction's input may also be its output. ---- */

void beo_barrier(void);
void beo_bcast(void *buffer, int count, beo_type type, int root);
void beo_reduce(const void *input, void *output, int count, beo_type type, beo_op op, int root);
void beo_allreduce(const void *input, void *output, int count, beo_type type, beo_op op);
/* On the root, output gets count elements from each rank, in rank order. */
void beo_gather(const void *input, void *output, int count, beo_type type, int root);

/* ---- Remote calls ---- */

/* Runs on a thread of the library, one call at a time on each rank. The argument is aligned for any
 * type, and lasts until it returns. It may send, receive, call and collect, but no collective. */
typedef void beo_function(const void *argument, size_t size, beo_reply *reply);

/* May come before beo_init(). A call waits up to 10 s for its name to be registered. */
void beo_register(const char *name, beo_function *function);
/* Copies the result of a function. Without it, the result is empty. */
void beo_return(beo_reply *reply, const void *result, size_t size);

/* Copies the argument and returns at once. One rank's calls to another start in order. */
beo_future beo_call(int rank, const char *name, const void *argument, size_t size);
/* Returns 1 if collecting would not wait, else 0. */
int beo_ready(beo_future future);
/* Waits for a future to be ready and returns its index, or -1 if all are NULL. */
int beo_first_ready(int count, const beo_future *futures);
/* Waits, and returns the size of the result. */
size_t beo_result_size(beo_future future);
/* Waits, copies the result, which must fit, and returns its size. */
size_t beo_collect(beo_future *future, void *result, size_t capacity);

/* ---- Not for programs: how the library reaches the MPI that they were compiled with. ---- */

/* Ranks are those of the cluster. A handle has room for an MPI_Request. */
struct beo_native {
    int (*start)(int *argc, char ***argv, int *rank, int *size); /* 0 without threads */
    void (*stop)(void);
    void (*send)(const void *buffer, int count, beo_type type, int to, int tag, void *handle);
    void (*recv)(void *buffer, int count, beo_type type, int from, int tag, beo_status *status);
    void (*irecv)(void *buffer, int count, beo_type type, int from, int tag, void *handle);
    int (*finish)(void *handle, int block, beo_type type, beo_status *status);
    int (*probe)(int from, int tag, beo_status *status);
    int (*take)(void *buffer, int count, beo_type type, int from, int tag, void *handle);
    void (*ibarrier)(void *handle);
    void (*bcast)(void *buffer, int count, beo_type type, int root);
    /* To every rank if root is below 0. A NULL input means in place. */
    void (*reduce)(const void *input, void *output, int count, beo_type type, beo_op op, int root);
    void (*gather)(const void *input, void *output, int count, beo_type type, int root);
    void (*combine)(const void *input, void *total, int count, beo_type type, beo_op op);
};

void beo_init_with(const struct beo_native *native, int *argc, char ***argv);

#ifdef __cplusplus
}
#endif

#ifndef BEO_BRIDGE_WITHOUT_MPI
#include "beo-bridge-mpi.h"
#endif

#endif
