#include "provision/placement/hostfile.h"

#include "common/buffer.h"
#include "common/text.h"

#include <strings.h>

/* MPICH1 gets a line per rank because it caps "name:4" at MPI_MAX_CLUSTER_SIZE, 1 by default. */
const struct beo_dialect beo_dialects[] = {
    {"openmpi", BEO_LINE_PER_HOST, " slots=", "give mpirun --map-by seq --bind-to none", 0},
    {"rankfile", BEO_LINE_PINNED_RANK, NULL, NULL, 0},
    {"mpich", BEO_LINE_PER_RUN, ":", NULL, 8},
    {"intel", BEO_LINE_PER_RUN, ":", NULL, 0},
    {"mvapich", BEO_LINE_PER_RUN, ":", NULL, 8},
    {"lam", BEO_LINE_PER_HOST, " cpu=", "use an application schema: a boot schema holds no order",
     0},
    {"mpich1", BEO_LINE_PER_RANK, NULL, NULL, 0},
    {"slurm", BEO_LINE_PER_RANK, NULL, "give srun -m arbitrary", 0},
    {"pbs", BEO_LINE_PER_RANK, NULL, NULL, 0},
    {"plain", BEO_LINE_NAME_ONCE, NULL, "choose another format: this one names each node once", 0},
    {0},
};

const struct beo_dialect *beo_dialect_find(const char *name, struct beo_error *err)
{
    for (const struct beo_dialect *dialect = beo_dialects; dialect->name; dialect++)
        if (strcasecmp(dialect->name, name) == 0)
            return dialect;

    struct beo_buffer known = {0};
    for (const struct beo_dialect *dialect = beo_dialects; dialect->name; dialect++)
        beo_buffer_printf(&known, "%s%s", known.length ? ", " : "", dialect->name);
    beo_fail(err, "unknown format '%s'; the formats are %s", name, known.data);
    beo_buffer_free(&known);
    return NULL;
}

struct beo_host *beo_hostfile_add(struct beo_hostfile *file, const char *name, int slots)
{
    size_t count = file->names.count;
    size_t at = beo_names_add(&file->names, name);
    struct beo_host *host = at == count ? BEO_APPEND(file->hosts, count) : &file->hosts[at];
    host->slots += slots;
    return host;
}

size_t beo_hostfile_slots(const struct beo_hostfile *file)
{
    size_t slots = 0;
    for (size_t i = 0; i < file->names.count; i++)
        slots += (size_t)file->hosts[i].slots;
    return slots;
}

bool beo_hostfile_is_cycle(const struct beo_hostfile *file)
{
    size_t ranks = beo_hostfile_slots(file);
    for (size_t rank = 0; file->order && rank < ranks; rank++)
        if (file->order[rank] != rank % file->names.count)
            return false;
    return file->order != NULL;
}

void beo_hostfile_free(struct beo_hostfile *file)
{
    for (size_t i = 0; i < file->names.count; i++)
        free(file->hosts[i].user);
    beo_names_free(&file->names);
    free(file->hosts);
    free(file->order);
    *file = (struct beo_hostfile){0};
}

struct writer {
    const struct beo_hostfile *file;
    const char *separator;
    enum beo_line_form form;
    int *placed; /* by host: how many of its ranks are written */
    size_t rank;
    struct beo_buffer out;
};

static void write_pinned_rank(struct writer *writer, size_t at)
{
    const struct beo_host *host = &writer->file->hosts[at];
    int width = host->cores_per_rank ? host->cores_per_rank : 1;
    int cores = host->cores ? host->cores : host->slots * width;
    if (width > cores)
        width = cores;
    /* Open MPI fails without a message on a core that does not exist, so extra ranks share. */
    int first = writer->placed[at]++ % (cores / width) * width;
    beo_buffer_printf(&writer->out, "rank %zu=%s slot=%d", writer->rank++,
                      writer->file->names.items[at], first);
    if (width > 1)
        beo_buffer_printf(&writer->out, "-%d", first + width - 1);
}

static void write_run(struct writer *writer, size_t at, int ranks)
{
    bool line_per_rank = writer->form == BEO_LINE_PER_RANK || writer->form == BEO_LINE_PINNED_RANK;
    for (int line = 0; line < (line_per_rank ? ranks : 1); line++) {
        if (writer->form == BEO_LINE_PINNED_RANK)
            write_pinned_rank(writer, at);
        else
            beo_buffer_puts(&writer->out, writer->file->names.items[at]);
        if (writer->form == BEO_LINE_PER_HOST || writer->form == BEO_LINE_PER_RUN)
            beo_buffer_printf(&writer->out, "%s%d", writer->separator, ranks);
        beo_buffer_add(&writer->out, "\n", 1);
    }
}

static void write_in_order(struct writer *writer)
{
    const uint32_t *order = writer->file->order;
    size_t ranks = beo_hostfile_slots(writer->file);
    /* Both readers of this form count a bare name as one more slot each time it comes. */
    if (writer->form == BEO_LINE_PER_HOST)
        writer->form = BEO_LINE_PER_RANK;
    for (size_t first = 0, end = 0; first < ranks; first = end) {
        while (end < ranks && order[end] == order[first])
            end++;
        write_run(writer, order[first], (int)(end - first));
    }
}

static int check_slots(const struct beo_hostfile *file, struct beo_error *err)
{
    if (!file->names.count)
        return beo_fail(err, "no nodes to put in the machinefile");
    for (size_t i = 0; i < file->names.count; i++)
        if (file->hosts[i].slots < 1)
            return beo_fail(err, "%s: no slots to put in the machinefile", file->names.items[i]);
    return 0;
}

char *beo_hostfile_write(const struct beo_hostfile *file, const char *dialect,
                         struct beo_error *err)
{
    const struct beo_dialect *row = beo_dialect_find(dialect, err);
    if (!row || check_slots(file, err) < 0)
        return NULL;

    struct writer writer = {.file = file, .separator = row->separator, .form = row->form};
    writer.placed = beo_alloc(file->names.count, sizeof *writer.placed);
    bool wraps =
        row->max_visits && file->hosts[0].slots > row->max_visits && beo_hostfile_is_cycle(file);
    if (file->order && row->form != BEO_LINE_NAME_ONCE && !wraps)
        write_in_order(&writer);
    else
        for (size_t i = 0; i < file->names.count; i++)
            write_run(&writer, i, wraps ? 1 : file->hosts[i].slots);
    free(writer.placed);
    return beo_buffer_take(&writer.out);
}
