/* tcp.h - measure links over plain TCP, by `beo-agent pingpong` on each node. All calls block. */
#ifndef BEO_PROVISION_MEASURE_TCP_H
#define BEO_PROVISION_MEASURE_TCP_H

#include "common/inventory.h"
#include "provision/measure/links.h"
#include "provision/ssh/ssh.h"

struct beo_tcp;

/* sessions[i] goes to node i of links, whose name is in the inventory. All outlive the result. */
struct beo_tcp *beo_tcp_create(struct beo_ssh_session *const *sessions,
                               const struct beo_inventory *inventory, struct beo_links *links);
void beo_tcp_destroy(struct beo_tcp *tcp);
/* Fails if the node's agent did not start, or has since ended or fallen silent. Its links are
 * left untried from then on. */
int beo_tcp_check(const struct beo_tcp *tcp, size_t node, struct beo_error *err);

/* One round of templates/measure/rounds.h. */
void beo_tcp_round(struct beo_tcp *tcp, size_t round);
/* A step for one pair. */
void beo_tcp_step(struct beo_tcp *tcp, const struct beo_link_step *step);

#endif
