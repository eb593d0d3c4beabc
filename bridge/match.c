/* MPI's matching rules, for messages between clusters and for receives from any source.
 *
 * A message is sent at once while the receiver has room for it. Otherwise only its envelope goes,
 * which keeps its place in the order, and the body follows when a receive has matched it. */
#include "bridge/rank.h"

#include <inttypes.h>
#include <string.h>

#define ITEM_COST sizeof(uint64_t[16]) /* so that empty messages take room too */

static bool wants(const struct beo_transfer *receive, int source, int tag)
{
    const beo_status *wish = &receive->status;
    return (wish->source == source || wish->source == BEO_ANY_SOURCE) &&
           (wish->tag == tag || (wish->tag == BEO_ANY_TAG && tag >= 0));
}

static struct beo_transfer *first_to_want(const struct beo_transfers *list, int source, int tag)
{
    struct beo_transfer *receive = TAILQ_FIRST(list);
    while (receive && !wants(receive, source, tag))
        receive = TAILQ_NEXT(receive, in_list);
    return receive;
}

static void unlist_probed(struct beo_transfer *receive, enum beo_transfer_state state)
{
    TAILQ_REMOVE(&beo_self.probed, receive, in_list);
    receive->state = state;
    beo_self.probed_count--;
}

static struct beo_transfer *take_posted(int source, int tag)
{
    struct beo_transfers *posted = &beo_self.peers[source].posted;
    struct beo_transfer *named = first_to_want(posted, source, tag);
    struct beo_transfer *wild = first_to_want(&beo_self.probed, source, tag);
    if (wild && (!named || wild->id < named->id)) {
        unlist_probed(wild, BEO_TRANSFER_OURS);
        return wild;
    }
    if (named)
        TAILQ_REMOVE(posted, named, in_list);
    return named;
}

static void pair(struct beo_item *item, struct beo_transfer *receive)
{
    size_t unit = beo_type_size(receive->type);
    uint64_t capacity = (uint64_t)receive->count * unit;
    if (item->tag == BEO_COLLECTIVE_TAG && item->length != capacity)
        beo_rank_fail("rank %d is in another collective, or gave it another count or type",
                      item->peer);
    if (item->length > capacity || item->length % unit)
        beo_rank_fail("the message from rank %d with tag %d has %" PRIu64
                      " bytes, which does not fit a receive of %d elements of size %zu",
                      item->peer, item->tag, item->length, receive->count, unit);
    receive->status = (beo_status){item->peer, item->tag, (int)(item->length / unit)};
    item->transfer = receive;
    if (!item->owns_payload)
        item->payload = receive->buffer;
    if (item->kind == BEO_ITEM_ANNOUNCE) {
        TAILQ_INSERT_TAIL(&beo_self.peers[item->peer].cleared, item, in_peer);
        beo_item_send(&(struct beo_item){BEO_ITEM_CLEAR, item->peer, .id = item->id});
    }
}

static void deliver(struct beo_item *item)
{
    struct beo_peer *peer = &beo_self.peers[item->peer];
    if (item->owns_payload && item->length)
        memcpy(item->transfer->buffer, item->payload, (size_t)item->length);
    if (item->kind == BEO_ITEM_MESSAGE)
        peer->room_freed += item->length + ITEM_COST;
    if (peer->room_freed >= beo_self.room / 8) {
        beo_item_send(&(struct beo_item){BEO_ITEM_CREDIT, item->peer, .length = peer->room_freed});
        peer->room_freed = 0;
    }
    beo_transfer_complete(item->transfer);
    beo_item_free(item);
}

void beo_match_send(struct beo_transfer *transfer, int destination, int tag)
{
    struct beo_peer *peer = &beo_self.peers[destination];
    struct beo_item message = {BEO_ITEM_MESSAGE,
                               destination,
                               tag,
                               .length = (uint64_t)transfer->count * beo_type_size(transfer->type),
                               .payload = transfer->buffer,
                               .transfer = transfer};
    if (peer->room_used + message.length + ITEM_COST <= beo_self.room) {
        peer->room_used += message.length + ITEM_COST;
        beo_item_send(&message);
        return;
    }
    struct beo_item *body = beo_alloc(1, sizeof *body);
    *body = message;
    body->kind = BEO_ITEM_BODY;
    body->id = ++beo_self.last_id;
    TAILQ_INSERT_TAIL(&peer->announced, body, in_peer);
    beo_item_send(
        &(struct beo_item){BEO_ITEM_ANNOUNCE, destination, tag, body->id, .length = body->length});
}

static struct beo_item *take_unexpected(const struct beo_transfer *receive)
{
    int source = receive->status.source;
    struct beo_item *item = source == BEO_ANY_SOURCE
                                ? TAILQ_FIRST(&beo_self.unexpected)
                                : TAILQ_FIRST(&beo_self.peers[source].unexpected);
    while (item && !wants(receive, item->peer, item->tag))
        item = source == BEO_ANY_SOURCE ? TAILQ_NEXT(item, in_all) : TAILQ_NEXT(item, in_peer);
    if (item) {
        TAILQ_REMOVE(&beo_self.unexpected, item, in_all);
        TAILQ_REMOVE(&beo_self.peers[item->peer].unexpected, item, in_peer);
    }
    return item;
}

void beo_match_receive(struct beo_transfer *transfer)
{
    int source = transfer->status.source;
    struct beo_item *item = take_unexpected(transfer);
    transfer->id = ++beo_self.last_id;
    if (item) {
        pair(item, transfer);
        if (item->complete)
            deliver(item);
    } else if (source == BEO_ANY_SOURCE || beo_is_local(source)) {
        transfer->state = BEO_TRANSFER_PROBED;
        TAILQ_INSERT_TAIL(&beo_self.probed, transfer, in_list);
        beo_self.probed_count++;
    } else {
        TAILQ_INSERT_TAIL(&beo_self.peers[source].posted, transfer, in_list);
    }
}

static struct beo_item *take_by_id(struct beo_items *list, const struct beo_item *head)
{
    struct beo_item *item = TAILQ_FIRST(list);
    while (item && item->id != head->id)
        item = TAILQ_NEXT(item, in_peer);
    if (!item || (head->kind == BEO_ITEM_BODY && head->length != item->length))
        beo_rank_fail("rank %d refers to a message that is unknown here", head->peer);
    TAILQ_REMOVE(list, item, in_peer);
    return item;
}

static void place_message(struct beo_item *item)
{
    struct beo_transfer *receive = take_posted(item->peer, item->tag);
    if (receive) {
        pair(item, receive);
    } else {
        TAILQ_INSERT_TAIL(&beo_self.unexpected, item, in_all);
        TAILQ_INSERT_TAIL(&beo_self.peers[item->peer].unexpected, item, in_peer);
    }
}

struct beo_item *beo_match_begin(const struct beo_item *head)
{
    struct beo_peer *peer = &beo_self.peers[head->peer];
    if (head->kind == BEO_ITEM_BODY)
        return take_by_id(&peer->cleared, head);
    if (head->kind == BEO_ITEM_CREDIT) {
        peer->room_used -= head->length;
        return NULL;
    }
    if (head->kind == BEO_ITEM_CLEAR) {
        struct beo_item *body = take_by_id(&peer->announced, head);
        TAILQ_INSERT_TAIL(&beo_self.outgoing, body, in_all);
        return NULL;
    }
    struct beo_item *item = beo_alloc(1, sizeof *item);
    *item = *head;
    if (item->kind == BEO_ITEM_MESSAGE || item->kind == BEO_ITEM_ANNOUNCE)
        place_message(item);
    if (item->kind == BEO_ITEM_ANNOUNCE)
        return NULL;
    if ((item->owns_payload = !item->transfer))
        item->payload = beo_resize(NULL, (size_t)item->length, 1);
    return item;
}

void beo_match_end(struct beo_item *item)
{
    item->complete = true;
    if (item->kind == BEO_ITEM_CALL || item->kind == BEO_ITEM_RESULT)
        beo_call_arrived(item);
    else if (item->transfer)
        deliver(item);
}

/* A message may arrive between two probes and suit an earlier receive, which then has to look for
 * itself: it may want a message that is earlier still. Returns the receive to probe for next. */
static struct beo_transfer *probe_for(struct beo_transfer *receive)
{
    const struct beo_native *native = beo_self.native;
    int source = receive->status.source;
    beo_status found;
    if (!native->probe(source == BEO_ANY_SOURCE ? source : source - beo_self.first,
                       receive->status.tag, &found))
        return TAILQ_NEXT(receive, in_list);
    struct beo_transfer *first =
        first_to_want(&beo_self.probed, found.source + beo_self.first, found.tag);
    if (first != receive || !native->take(receive->buffer, receive->count, receive->type,
                                          found.source, found.tag, &receive->handle))
        return first;
    struct beo_transfer *next = TAILQ_NEXT(receive, in_list);
    beo_self.native_count++;
    unlist_probed(receive, BEO_TRANSFER_NATIVE);
    beo_rank_notify();
    return next;
}

void beo_match_probe(void)
{
    for (struct beo_transfer *receive = TAILQ_FIRST(&beo_self.probed); receive;)
        receive = probe_for(receive);
}
