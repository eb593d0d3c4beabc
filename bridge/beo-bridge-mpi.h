/* beo-bridge-mpi.h - every MPI call that libbeo-bridge makes. Include beo-bridge.h instead.
 *
 * MPI implementations share no binary interface, so this part is compiled with the program. */
#ifndef BEO_BRIDGE_MPI_H
#define BEO_BRIDGE_MPI_H

#include <mpi.h>

struct beo_mpi {
    MPI_Comm ranks; /* a copy of MPI_COMM_WORLD, which stays free for the program's own use */
    MPI_Datatype types[BEO_DOUBLE + 1];
    MPI_Op ops[BEO_MAX + 1];
    int was_running;
};

static struct beo_mpi beo_mpi __attribute__((unused));

static inline int beo_mpi_start(int *argc, char ***argv, int *rank, int *size)
{
    const struct beo_mpi names = {MPI_COMM_NULL,
                                  {MPI_BYTE, MPI_CHAR, MPI_INT, MPI_UNSIGNED, MPI_LONG, MPI_INT64_T,
                                   MPI_UINT64_T, MPI_FLOAT, MPI_DOUBLE},
                                  {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX},
                                  0};
    int level = MPI_THREAD_SINGLE;
    beo_mpi = names;
    MPI_Initialized(&beo_mpi.was_running);
    if (beo_mpi.was_running)
        MPI_Query_thread(&level);
    else
        MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_dup(MPI_COMM_WORLD, &beo_mpi.ranks);
    MPI_Comm_set_errhandler(beo_mpi.ranks, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(beo_mpi.ranks, rank);
    MPI_Comm_size(beo_mpi.ranks, size);
    return level == MPI_THREAD_MULTIPLE;
}

static inline void beo_mpi_stop(void)
{
    MPI_Comm_free(&beo_mpi.ranks);
    if (!beo_mpi.was_running)
        MPI_Finalize();
}

static inline int beo_mpi_source(int from)
{
    return from == BEO_ANY_SOURCE ? MPI_ANY_SOURCE : from;
}

static inline int beo_mpi_tag(int tag)
{
    return tag == BEO_ANY_TAG ? MPI_ANY_TAG : tag;
}

static inline void beo_mpi_status(MPI_Status *theirs, beo_type type, beo_status *ours)
{
    if (ours) {
        ours->source = theirs->MPI_SOURCE;
        ours->tag = theirs->MPI_TAG;
        MPI_Get_count(theirs, beo_mpi.types[type], &ours->count);
    }
}

static inline void beo_mpi_send(const void *buffer, int count, beo_type type, int to, int tag,
                                void *handle)
{
    if (handle)
        MPI_Isend(buffer, count, beo_mpi.types[type], to, tag, beo_mpi.ranks,
                  (MPI_Request *)handle);
    else
        MPI_Send(buffer, count, beo_mpi.types[type], to, tag, beo_mpi.ranks);
}

static inline void beo_mpi_recv(void *buffer, int count, beo_type type, int from, int tag,
                                beo_status *status)
{
    MPI_Status theirs;
    MPI_Recv(buffer, count, beo_mpi.types[type], beo_mpi_source(from), beo_mpi_tag(tag),
             beo_mpi.ranks, &theirs);
    beo_mpi_status(&theirs, type, status);
}

static inline void beo_mpi_irecv(void *buffer, int count, beo_type type, int from, int tag,
                                 void *handle)
{
    MPI_Irecv(buffer, count, beo_mpi.types[type], beo_mpi_source(from), beo_mpi_tag(tag),
              beo_mpi.ranks, (MPI_Request *)handle);
}

static inline int beo_mpi_finish(void *handle, int block, beo_type type, beo_status *status)
{
    MPI_Status theirs;
    int done = 1;
    if (block)
        MPI_Wait((MPI_Request *)handle, &theirs);
    else
        MPI_Test((MPI_Request *)handle, &done, &theirs);
    if (done)
        beo_mpi_status(&theirs, type, status);
    return done;
}

static inline int beo_mpi_probe(int from, int tag, beo_status *status)
{
    MPI_Status theirs;
    int found = 0;
    MPI_Iprobe(beo_mpi_source(from), beo_mpi_tag(tag), beo_mpi.ranks, &found, &theirs);
    if (found)
        beo_mpi_status(&theirs, BEO_BYTE, status);
    return found;
}

static inline int beo_mpi_take(void *buffer, int count, beo_type type, int from, int tag,
                               void *handle)
{
    MPI_Message message;
    MPI_Status theirs;
    int found = 0;
    MPI_Improbe(from, tag, beo_mpi.ranks, &found, &message, &theirs);
    if (found)
        MPI_Imrecv(buffer, count, beo_mpi.types[type], &message, (MPI_Request *)handle);
    return found;
}

static inline void beo_mpi_ibarrier(void *handle)
{
    MPI_Ibarrier(beo_mpi.ranks, (MPI_Request *)handle);
}

static inline void beo_mpi_bcast(void *buffer, int count, beo_type type, int root)
{
    MPI_Bcast(buffer, count, beo_mpi.types[type], root, beo_mpi.ranks);
}

static inline void beo_mpi_reduce(const void *input, void *output, int count, beo_type type,
                                  beo_op op, int root)
{
    const void *from = input ? input : MPI_IN_PLACE;
    if (root < 0)
        MPI_Allreduce(from, output, count, beo_mpi.types[type], beo_mpi.ops[op], beo_mpi.ranks);
    else
        MPI_Reduce(from, output, count, beo_mpi.types[type], beo_mpi.ops[op], root, beo_mpi.ranks);
}

static inline void beo_mpi_gather(const void *input, void *output, int count, beo_type type,
                                  int root)
{
    MPI_Gather(input, count, beo_mpi.types[type], output, count, beo_mpi.types[type], root,
               beo_mpi.ranks);
}

static inline void beo_mpi_combine(const void *input, void *total, int count, beo_type type,
                                   beo_op op)
{
    MPI_Reduce_local(input, total, count, beo_mpi.types[type], beo_mpi.ops[op]);
}

/* Both arguments may be NULL. */
static inline void beo_init(int *argc, char ***argv)
{
    static const struct beo_native native = {
        beo_mpi_start,  beo_mpi_stop,   beo_mpi_send,   beo_mpi_recv,     beo_mpi_irecv,
        beo_mpi_finish, beo_mpi_probe,  beo_mpi_take,   beo_mpi_ibarrier, beo_mpi_bcast,
        beo_mpi_reduce, beo_mpi_gather, beo_mpi_combine};
    beo_init_with(&native, argc, argv);
}

#endif
