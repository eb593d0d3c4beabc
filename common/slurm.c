#include "common/slurm.h"

#include "common/nodeset.h"
#include "common/process.h"
#include "common/template.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    DEADLINE_S = 8,
    MAX_CORES = 1 << 30
};

/* The last field takes the rest of the line, so a job's name may hold the separator. */
static bool split(char *line, const char *separator, char **fields, size_t count)
{
    for (size_t i = 0; i + 1 < count && line; i++)
        fields[i] = strsep(&line, separator);
    fields[count - 1] = line;
    return line != NULL;
}

static bool read_count(const char *text, int *count)
{
    int64_t number = 0;
    bool valid = beo_parse_integer(text, 0, MAX_CORES, &number, NULL) == 0;
    *count = (int)number;
    return valid;
}

/* [[DAYS-]HOURS:]MINUTES:SECONDS */
static double read_elapsed(char *text)
{
    int days = 0;
    if (strchr(text, '-') && !read_count(strsep(&text, "-"), &days))
        return NAN;
    double seconds = 0;
    for (int part; text; seconds = seconds * 60 + part)
        if (!read_count(strsep(&text, ":"), &part))
            return NAN;
    return days * 86400.0 + seconds;
}

static void add_job(char *line, struct beo_slurm *slurm)
{
    enum {
        ID,
        QUEUE,
        USER,
        STATE,
        CORES,
        ELAPSED,
        NODES,
        REASON,
        NAME,
        FIELD_COUNT
    };
    char *fields[FIELD_COUNT];
    int cores;
    if (!split(line, "|", fields, FIELD_COUNT) || !read_count(fields[CORES], &cores))
        return;
    for (char *at = fields[STATE]; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    struct beo_slurm_job *job = BEO_APPEND(slurm->jobs, slurm->job_count);
    *job = (struct beo_slurm_job){
        .id = beo_strdup(fields[ID]),
        .queue = beo_strdup(fields[QUEUE]),
        .user = beo_strdup(fields[USER]),
        .state = beo_strdup(fields[STATE]),
        .reason = strcmp(fields[STATE], "pending") == 0 ? beo_strdup(fields[REASON]) : NULL,
        .name = beo_strdup(fields[NAME]),
        .cores = cores,
        .elapsed_s = read_elapsed(fields[ELAPSED]),
    };
    if (*fields[NODES])
        beo_nodeset_expand(fields[NODES], NULL, &job->nodes, NULL);
}

/* NAME|STATE|ALLOCATED/IDLE/OTHER/TOTAL, once for each queue that the node is in. */
static void add_node(char *line, struct beo_slurm *slurm)
{
    char *fields[3];
    char *counts[4];
    struct beo_slurm_node node = {0};
    size_t count = slurm->names.count;
    if (split(line, "|", fields, 3) && split(fields[2], "/", counts, 4) &&
        read_count(counts[0], &node.allocated_cores) && read_count(counts[1], &node.idle_cores) &&
        read_count(counts[3], &node.cores) && beo_names_add(&slurm->names, fields[0]) == count) {
        node.state = beo_strdup(fields[1]);
        *BEO_APPEND(slurm->nodes, count) = node;
    }
}

void beo_slurm_parse(char *report, struct beo_slurm *slurm)
{
    /* Nodes come first, so that no line within a job's name can stand for one. */
    for (char *line; (line = beo_text_next_line(&report));) {
        beo_text_clean(line, false);
        if (beo_text_starts(line, "job|"))
            add_job(line + strlen("job|"), slurm);
        else if (beo_text_starts(line, "node|") && !slurm->job_count)
            add_node(line + strlen("node|"), slurm);
    }
}

int beo_slurm_read(struct beo_slurm *slurm, struct beo_error *err)
{
    const char *argv[] = {"sh", "-c", beo_template("slurm/state.sh"), NULL};
    struct beo_process process = {.argv = argv, .deadline_s = DEADLINE_S};
    int status = beo_process_run(&process, err);
    if (process.timed_out)
        beo_fail(err, "Slurm does not answer; beo bootstrap starts it");
    else if (status == 0 && process.out.data)
        beo_slurm_parse(process.out.data, slurm);
    beo_process_free(&process);
    return status;
}

void beo_slurm_free(struct beo_slurm *slurm)
{
    for (struct beo_slurm_job *job = slurm->jobs; slurm->job_count; slurm->job_count--, job++) {
        free(job->id);
        free(job->queue);
        free(job->user);
        free(job->state);
        free(job->reason);
        free(job->name);
        beo_names_free(&job->nodes);
    }
    for (size_t i = 0; i < slurm->names.count; i++)
        free(slurm->nodes[i].state);
    free(slurm->jobs);
    free(slurm->nodes);
    beo_names_free(&slurm->names);
    *slurm = (struct beo_slurm){0};
}

int beo_allocation_parse(const char *nodes, const char *cores, struct beo_allocation *allocation,
                         struct beo_error *err)
{
    if (beo_nodeset_expand(nodes, NULL, &allocation->nodes, err) < 0)
        return beo_fail_within(err, "SLURM_JOB_NODELIST");
    size_t count = allocation->nodes.count;
    size_t filled = 0;
    allocation->cores = beo_alloc(count, sizeof *allocation->cores);
    char *copy = beo_strdup(cores);
    bool valid = true;
    for (char *rest = copy; valid && rest;) {
        char *times = strsep(&rest, ",");
        int each;
        int repeats = 1;
        valid = read_count(strsep(&times, "("), &each) && each > 0;
        if (valid && times)
            valid =
                *times++ == 'x' && read_count(strsep(&times, ")"), &repeats) && times && !*times;
        valid = valid && (size_t)repeats <= count - filled;
        while (valid && repeats--)
            allocation->cores[filled++] = each;
    }
    free(copy);
    return valid && filled == count
               ? 0
               : beo_fail(err, "SLURM_JOB_CPUS_PER_NODE: '%s' does not fit the nodes %s", cores,
                          nodes);
}

void beo_allocation_free(struct beo_allocation *allocation)
{
    beo_names_free(&allocation->nodes);
    free(allocation->cores);
    allocation->cores = NULL;
}
