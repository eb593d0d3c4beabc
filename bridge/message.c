/* Sends and receives. Those within the cluster reach MPI with no lock taken. */
#include "bridge/rank.h"

static void check_message(const char *call, const void *buffer, int count, beo_type type, int peer,
                          int tag, bool receives)
{
    beo_check_buffer(call, buffer, peer == BEO_PROC_NULL ? 0 : count, type);
    if (peer != BEO_PROC_NULL && !(receives && peer == BEO_ANY_SOURCE))
        beo_check_rank(call, peer);
    if (tag < 0 && !(receives && tag == BEO_ANY_TAG))
        beo_rank_fail("%s: the tag is %d", call, tag);
}

/* The usual case within a cluster, which passes every check. Between ranks that share memory, the
 * calls that make those checks would show. */
static bool is_plain(const void *buffer, int count, beo_type type, int peer, int tag)
{
    return beo_self.running && beo_is_local(peer) && !beo_self.probed_count && buffer &&
           count >= 0 && tag >= 0 && (unsigned)type <= BEO_DOUBLE && !beo_self.longs_differ;
}

static struct beo_transfer *create(const void *buffer, int count, beo_type type, int peer, int tag)
{
    /* Not calloc(), which passes by malloc's quick per-thread cache. */
    struct beo_transfer *transfer = beo_resize(NULL, 1, sizeof *transfer);
    *transfer = (struct beo_transfer){
        .type = type, .count = count, .buffer = (char *)buffer, .status = {peer, tag, count}};
    if (peer == BEO_PROC_NULL) {
        transfer->status = (beo_status){BEO_PROC_NULL, BEO_ANY_TAG, 0};
        transfer->state = BEO_TRANSFER_DONE;
    }
    return transfer;
}

static void mark_native(struct beo_transfer *transfer)
{
    atomic_store_explicit(&transfer->state, BEO_TRANSFER_NATIVE, memory_order_relaxed);
    beo_self.native_count++;
}

/* Behind a receive that is PROBED, a later one must be too, or it could take the other's message.
 */
static bool receives_natively(int source)
{
    if (beo_self.site_count == 1)
        return source != BEO_PROC_NULL;
    return beo_is_local(source) && !beo_self.probed_count;
}

static int local_source(int source)
{
    return source == BEO_ANY_SOURCE ? source : source - beo_self.first;
}

beo_request beo_start_send(const void *buffer, int count, beo_type type, int destination, int tag)
{
    struct beo_transfer *transfer = create(buffer, count, type, destination, tag);
    if (beo_is_local(destination)) {
        beo_self.native->send(buffer, count, type, destination - beo_self.first, tag,
                              &transfer->handle);
        mark_native(transfer);
    } else if (destination != BEO_PROC_NULL) {
        beo_lock();
        beo_match_send(transfer, destination, tag);
        beo_progress_push();
        beo_unlock();
    }
    return transfer;
}

beo_request beo_start_receive(void *buffer, int count, beo_type type, int source, int tag)
{
    struct beo_transfer *transfer = create(buffer, count, type, source, tag);
    transfer->receives = true;
    if (receives_natively(source)) {
        beo_self.native->irecv(buffer, count, type, local_source(source), tag, &transfer->handle);
        mark_native(transfer);
    } else if (source != BEO_PROC_NULL) {
        beo_lock();
        beo_match_receive(transfer);
        beo_progress_push();
        beo_unlock();
    }
    return transfer;
}

void beo_isend(const void *buffer, int count, beo_type type, int destination, int tag,
               beo_request *request)
{
    check_message("beo_isend", buffer, count, type, destination, tag, false);
    *request = beo_start_send(buffer, count, type, destination, tag);
}

void beo_irecv(void *buffer, int count, beo_type type, int source, int tag, beo_request *request)
{
    check_message("beo_irecv", buffer, count, type, source, tag, true);
    *request = beo_start_receive(buffer, count, type, source, tag);
    /* A sender may wait for this receive while the program waits for that sender, in MPI. */
    if ((*request)->state == BEO_TRANSFER_PROBED && !beo_self.probing)
        beo_progress_wake();
}

void beo_send(const void *buffer, int count, beo_type type, int destination, int tag)
{
    if (is_plain(buffer, count, type, destination, tag)) {
        beo_self.native->send(buffer, count, type, destination - beo_self.first, tag, NULL);
        return;
    }
    check_message("beo_send", buffer, count, type, destination, tag, false);
    beo_request request = beo_start_send(buffer, count, type, destination, tag);
    beo_wait(&request, NULL);
}

void beo_recv(void *buffer, int count, beo_type type, int source, int tag, beo_status *status)
{
    if (is_plain(buffer, count, type, source, tag)) {
        beo_self.native->recv(buffer, count, type, local_source(source), tag, status);
        if (status)
            status->source += beo_self.first;
        return;
    }
    check_message("beo_recv", buffer, count, type, source, tag, true);
    beo_request request = beo_start_receive(buffer, count, type, source, tag);
    beo_wait(&request, status);
}
