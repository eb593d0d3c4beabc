/* hostfile.h - hosts and slots, written in and read from every launcher's dialect. No I/O. */
#ifndef BEO_PROVISION_PLACEMENT_HOSTFILE_H
#define BEO_PROVISION_PLACEMENT_HOSTFILE_H

#include "common/error.h"
#include "common/names.h"

#define BEO_MAX_RANKS 10000000
#define BEO_HOSTFILE_MAX_BYTES (64U << 20)

struct beo_host {
    int slots; /* 0: a file that was read names the host once, with no count */
    /* Only a rankfile uses these two, to pin ranks. 0 means one core for each slot. */
    int cores;
    int cores_per_rank;
    char *user; /* the login that a file that was read gives, or NULL */
};

/* A zeroed struct is an empty list. */
struct beo_hostfile {
    struct beo_names names;
    struct beo_host *hosts; /* hosts[i] is called names.items[i] */
    /* Each rank's host, as many entries as there are slots. NULL: ranks fill host after host. */
    uint32_t *order;
};

/* Adds slots to the host, which goes at the end if it is new. The result lasts until the next. */
struct beo_host *beo_hostfile_add(struct beo_hostfile *file, const char *name, int slots);
size_t beo_hostfile_slots(const struct beo_hostfile *file);
/* Whether the order deals one rank to each host, round after round. */
bool beo_hostfile_is_cycle(const struct beo_hostfile *file);
/* Leaves the list empty and usable. */
void beo_hostfile_free(struct beo_hostfile *file);

enum beo_line_form {
    BEO_LINE_PER_HOST,    /* NAME, separator, count; no host may come twice */
    BEO_LINE_PER_RUN,     /* the same for each run of consecutive ranks on a host */
    BEO_LINE_PER_RANK,    /* NAME */
    BEO_LINE_PINNED_RANK, /* rank N=NAME slot=CORES */
    BEO_LINE_NAME_ONCE,   /* NAME, whatever its slots */
};

struct beo_dialect {
    const char *name; /* a stack's kind, "openmpi" or "mpich", is one */
    enum beo_line_form form;
    const char *separator;
    /* What the user must do for an order other than host after host to hold, or NULL. */
    const char *order_advice;
    /* Hydra logs in once for each line, and stalls when a host has more than so many. 0: no limit.
     * It also starts the list again when it runs out, so a longer cycle is written only once. */
    int max_visits;
};

/* Ends with a zeroed row. */
extern const struct beo_dialect beo_dialects[];
/* Any letter case. The error lists the names. */
const struct beo_dialect *beo_dialect_find(const char *name, struct beo_error *err);

/* The text of the file, for the caller to free. An empty list, or a host with no slots, is an
 * error: some launchers take the first as "run here" and crash on the second. */
char *beo_hostfile_write(const struct beo_hostfile *file, const char *dialect,
                         struct beo_error *err);

/* Reads text in any dialect (from beo_file_read_text()) into an empty list. path is only for
 * messages, which give the line. Hosts that the file keeps ranks off (slots=0) are left out, and
 * a file with no host is an error. Free the list either way. */
int beo_hostfile_parse(const char *text, const char *path, struct beo_hostfile *file,
                       struct beo_error *err);

#endif
