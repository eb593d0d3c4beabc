#include "provision/remote/sinfo.h"

#include "common/nodeset.h"
#include "common/text.h"

#include <math.h>
#include <string.h>

#define MAX_PROCESSORS 100000

enum field {
    NAME,
    PARTITION,
    STATE,
    SOCKETS,
    CORES,
    THREADS,
    LOAD,
    MEMORY,
    CPUS,
    REASON,
    FIELD_COUNT
};

/* NaN for "N/A". A number may be followed by "+" or "/". */
static double number(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    return end > text && isfinite(value) && value >= 0 ? value : NAN;
}

static int count(double value)
{
    return value >= 1 && value <= MAX_PROCESSORS ? (int)value : 0;
}

static bool is_among(const char *state, const char *states)
{
    struct beo_list list = {0};
    beo_list_split(&list, states, " ");
    bool found = beo_list_has(&list, state);
    beo_list_free(&list);
    return found;
}

/* A mark follows the state: * for a silent node, ~ % # for one that is off or changing power, and
 * $ for one in maintenance. Slurm powers a node up when a job needs it. */
static void read_state(struct beo_sinfo_node *node, char *const *fields)
{
    size_t length = strspn(fields[STATE], "abcdefghijklmnopqrstuvwxyz_");
    const char *marks = fields[STATE] + length;
    node->state = beo_strndup(fields[STATE], length);
    node->up = !strpbrk(marks, "*~%#") &&
               !is_among(node->state, "down future unknown power_down powered_down powering_down");
    node->takes_jobs =
        !strpbrk(marks, "*$") && is_among(node->state, "idle mixed allocated completing planned");
    if (*fields[REASON] && strcmp(fields[REASON], "none") != 0)
        node->reason = beo_text_clean(beo_strdup(fields[REASON]), false);
    else if (strpbrk(marks, "*~%#"))
        node->reason = beo_strdup(strchr(marks, '*') ? "not responding" : "saving power");
}

static void read_node(struct beo_sinfo_node *node, char *const *fields)
{
    read_state(node, fields);
    node->sockets = count(number(fields[SOCKETS]));
    node->cores = count(node->sockets * number(fields[CORES]));
    node->threads = count(node->cores * number(fields[THREADS]));
    /* Slurm keeps showing the last load of a node that has gone. */
    node->load = node->up ? number(fields[LOAD]) : NAN;
    node->mem_total_bytes = number(fields[MEMORY]) * (1 << 20);
    /* A site may count cores as its CPUs. */
    const char *total = strrchr(fields[CPUS], '/');
    double cpus = total ? count(number(total + 1)) : 0;
    node->allocated_threads =
        cpus != 0 ? fmin(number(fields[CPUS]) / cpus, 1) * node->threads : NAN;
}

static void read_line(struct beo_sinfo *sinfo, char *line)
{
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < REASON; i++)
        fields[i] = strsep(&line, "|");
    fields[REASON] = line;
    if (!line || !beo_node_name_valid(fields[NAME]))
        return;
    size_t known = sinfo->names.count;
    size_t at = beo_names_add(&sinfo->names, fields[NAME]);
    if (at == known)
        read_node(BEO_APPEND(sinfo->nodes, known), fields);
    if (beo_node_name_valid(fields[PARTITION]) && *fields[PARTITION] != '.')
        beo_list_add(&sinfo->nodes[at].partitions, fields[PARTITION]);
}

void beo_sinfo_parse(const char *text, struct beo_sinfo *sinfo)
{
    char *copy = beo_strdup(text ? text : "");
    char *cursor = copy;
    for (char *line; (line = beo_text_next_line(&cursor));)
        read_line(sinfo, line);
    free(copy);
}

void beo_sinfo_free(struct beo_sinfo *sinfo)
{
    for (size_t i = 0; i < sinfo->names.count; i++) {
        beo_list_free(&sinfo->nodes[i].partitions);
        free(sinfo->nodes[i].state);
        free(sinfo->nodes[i].reason);
    }
    free(sinfo->nodes);
    beo_names_free(&sinfo->names);
    sinfo->nodes = NULL;
}
