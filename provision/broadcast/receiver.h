/* receiver.h - one node's way through a copy, and what the nodes of one copy share.
 * For this folder only. */
#ifndef BEO_PROVISION_BROADCAST_RECEIVER_H
#define BEO_PROVISION_BROADCAST_RECEIVER_H

#include "provision/broadcast/broadcast.h"
#include "provision/broadcast/chain.h"
#include "provision/broadcast/destination.h"
#include "provision/broadcast/dialogue.h"
#include "provision/broadcast/plan.h"

/* One of the manifest's digests, which a thread computes while the nodes get on. */
struct beo_summing {
    uv_work_t work;
    struct beo_copy *copy;
    bool started;
    bool ready;
    int result;
    struct beo_error err;
};

enum beo_receiver_state {
    BEO_RECEIVER_LOGGING_IN,
    BEO_RECEIVER_QUEUED,   /* for its turn */
    BEO_RECEIVER_WORKING,  /* it may yet want a chain */
    BEO_RECEIVER_GATHERED, /* it waits for others to form a chain with */
    BEO_RECEIVER_LOADING,  /* it gets what it lacks */
    BEO_RECEIVER_DEFERRED, /* it shares a disk with another, and starts again after that one */
    BEO_RECEIVER_ENDED,
};

struct beo_copy {
    struct beo_broadcast *job;
    double stall_s;
    struct beo_manifest manifest;
    struct beo_destination destination;
    struct beo_parcels *parcels;
    size_t reply_limit;
    char stage[32];
    struct beo_summing sums[2]; /* by enum beo_digest */
    atomic_bool stopping;
    struct beo_names
        agent_archs; /* agents[i] is for agent_archs.items[i]; empty if there is none */
    struct beo_buffer *agents;

    struct beo_receiver *receivers;        /* one for each target */
    size_t counts[BEO_RECEIVER_ENDED + 1]; /* of those in each state */
    double gathered_s;                     /* since a node last became GATHERED */
    struct beo_chain **chains;
    size_t chain_count;
    uv_timer_t timer;
    uv_idle_t change;
    int open_handles;
};

struct beo_receiver {
    struct beo_dialogue dialogue; /* first, so that a step finds its receiver */
    struct beo_copy *copy;
    struct beo_broadcast_target *target;
    enum beo_receiver_state state;
    unsigned attempts;
    char stage[64];
    struct beo_copy_plan plan;
    bool landed;

    const struct beo_summing *awaited; /* before it takes the step resume */
    beo_dialogue_step *resume;

    char address[46]; /* numeric, for other relays */
    struct beo_hop *hop;
    const struct beo_parcel *relayed;
    const struct beo_parcel *direct;
    bool unpacked;
};

void beo_receiver_start(struct beo_receiver *receiver);
/* Ends the wait of a gathered node. If chain is not NULL it joins that, for these places. */
void beo_receiver_load(struct beo_receiver *receiver, struct beo_chain *chain,
                       const beo_place *places);
void beo_receiver_tick(struct beo_receiver *receiver, double elapsed_s);
/* Of the bytes that it lacks. */
uint64_t beo_receiver_bytes_done(const struct beo_receiver *receiver);
extern const struct beo_chain_calls beo_receiver_chain_calls;

/* After a failure: whether another node was writing to the same disk, and the cause for a user. */
bool beo_receiver_met_another(const struct beo_receiver *receiver);
void beo_receiver_explain(struct beo_receiver *receiver, struct beo_error *why);

/* What a receiver asks of the copy. Every change of state goes through the first. */
void beo_copy_set_state(struct beo_receiver *receiver, enum beo_receiver_state state);
const struct beo_summing *beo_copy_sum(struct beo_copy *copy, enum beo_digest digest);
/* Whether a node that lacks this much is better served by a chain. */
bool beo_copy_worth_relaying(const struct beo_copy *copy, uint64_t bytes, size_t entries);

/* Sends the gathered nodes on, in as few chains as their needs allow. */
void beo_copy_form_chains(struct beo_copy *copy);

#endif
