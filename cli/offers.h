/* offers.h - what the chosen nodes offer now: from the cluster file and the inventory, then from
 * the monitor, and by SSH for whatever the monitor cannot tell. */
#ifndef BEO_CLI_OFFERS_H
#define BEO_CLI_OFFERS_H

#include "cli/login.h"
#include "common/slurm.h"
#include "provision/placement/placement.h"

/* Starts zeroed. */
struct beo_offers {
    struct beo_site site;
    struct beo_names names; /* site.offers[i] is called names.items[i] */
    const char *job_user;   /* the account that the caller's jobs run as, or NULL if none */

    /* Private. */
    struct beo_cli *cli;
    struct beo_login login;
    struct beo_names dialled; /* login.sessions[i] goes to dialled.items[i] */
    struct beo_names texts;
    struct beo_allocation allocation; /* the one that the caller is in, if any */
};

/* The account that the caller's jobs run as, or NULL. The inventory must be loaded. */
const char *beo_job_user(const struct beo_cli *cli);

/* Loads the cluster and the inventory, and applies the flags that choose nodes. A failure is bad
 * usage or a bad file. */
int beo_offers_load(struct beo_offers *offers, struct beo_cli *cli, struct beo_error *err);
/* Learns what the wish depends on, unless --offline was given. Blocks. Returns an exit status. */
int beo_offers_update(struct beo_offers *offers, const struct beo_wish *wish);
/* Leaves a node out from now on. Copies why. */
void beo_offers_withdraw(struct beo_offers *offers, const char *name, const char *why);
/* The one session to a node, as the job user if there is one. It connects on first use. */
struct beo_ssh_session *beo_offers_session(struct beo_offers *offers, const char *name,
                                           struct beo_error *err);
void beo_offers_free(struct beo_offers *offers);

#endif
