/* Sockets, cores, threads and NUMA nodes, over the CPUs that are online. */
#include "agents/collector.h"

#include <string.h>

#define CPUS "sys/devices/system/cpu"
#define NODES "sys/devices/system/node"

struct topology {
    struct beo_held online_file;
    char *online; /* the list that the counts were made for; "" if there is none */
    uint64_t counts[BEO_RAW_NUMA_NODES - BEO_RAW_SOCKETS + 1];
};

/* list is like "0-15,88-103". */
static bool in_list(const char *list, uint64_t number)
{
    for (const char *at = list;; at++) {
        uint64_t first = beo_scan_number(&at);
        uint64_t last = first;
        if (*at == '-') {
            at++;
            last = beo_scan_number(&at);
        }
        if (first <= number && number <= last)
            return true;
        if (*at != ',')
            return false;
    }
}

/* A set of labels, whose size is unknown once a label is missing. */
struct labels {
    struct beo_list seen;
    bool incomplete;
};

static void add_label(struct labels *labels, const char *label)
{
    if (!label || !label[0])
        labels->incomplete = true;
    else if (!beo_list_has(&labels->seen, label))
        beo_list_add(&labels->seen, label);
}

static uint64_t finish_labels(struct labels *labels)
{
    uint64_t count = labels->incomplete || !labels->seen.count ? BEO_UNKNOWN : labels->seen.count;
    beo_list_free(&labels->seen);
    return count;
}

static uint64_t count_stat_lines(struct beo_reading *reading)
{
    uint64_t count = 0;
    for (const char *at = beo_source_read(reading->root, reading->text, "proc/stat");
         (at = beo_scan_after(at, "cpu"));)
        count += *at != ' ';
    return count ? count : BEO_UNKNOWN;
}

/* Nodes of memory alone, such as a GPU's, are no place for a rank. */
static uint64_t count_numa_nodes(struct beo_reading *reading)
{
    uint64_t count = 0;
    struct beo_list names = beo_source_list(reading->root, "node", NODES);
    for (size_t i = 0; i < names.count; i++) {
        const char *map =
            beo_source_read(reading->root, reading->text, NODES "/%s/cpumap", names.items[i]);
        if (map ? map[strspn(map, "0,\n")] != '\0'
                : beo_source_number(reading->root, NODES "/%s/cpulist", names.items[i]) !=
                      BEO_UNKNOWN)
            count++;
    }
    beo_list_free(&names);
    return count ? count : BEO_UNKNOWN;
}

static void count_cpus(const char *online, struct beo_reading *reading)
{
    int root = reading->root;
    struct labels sockets = {0};
    struct labels cores = {0};
    uint64_t threads = 0;
    struct beo_list names = beo_source_list(root, "cpu", CPUS);
    for (size_t i = 0; i < names.count; i++) {
        const char *cpu = names.items[i];
        uint64_t number = beo_scan_field(cpu, "cpu");
        if (number == BEO_UNKNOWN ||
            (online[0] ? !in_list(online, number)
                       : beo_source_number(root, CPUS "/%s/online", cpu) == 0))
            continue;
        threads++;
        /* core_id repeats, even within a package. */
        add_label(&cores,
                  beo_source_read(root, reading->text, CPUS "/%s/topology/thread_siblings", cpu));
        struct beo_word package =
            beo_source_word(root, CPUS "/%s/topology/physical_package_id", cpu);
        add_label(&sockets,
                  package.text[0] == '-'
                      ? beo_source_read(root, reading->text, CPUS "/%s/topology/core_siblings", cpu)
                      : package.text);
    }
    beo_list_free(&names);
    uint64_t *raw = reading->sample->raw;
    raw[BEO_RAW_SOCKETS] = finish_labels(&sockets);
    raw[BEO_RAW_CORES] = finish_labels(&cores);
    raw[BEO_RAW_THREADS] = threads ? threads : count_stat_lines(reading);
    raw[BEO_RAW_NUMA_NODES] = count_numa_nodes(reading);
}

static void read_topology(void *state, struct beo_reading *reading)
{
    struct topology *topology = state;
    uint64_t *counts = reading->sample->raw + BEO_RAW_SOCKETS;
    const char *online =
        beo_held_read(&topology->online_file, reading->root, CPUS "/online", reading->text);
    if (!online)
        online = "";
    if (!topology->online || strcmp(online, topology->online) != 0) {
        beo_replace(&topology->online, online);
        count_cpus(topology->online, reading);
        memcpy(topology->counts, counts, sizeof topology->counts);
    }
    memcpy(counts, topology->counts, sizeof topology->counts);
}

static void close_topology(void *state)
{
    struct topology *topology = state;
    beo_held_close(&topology->online_file);
    free(topology->online);
}

const struct beo_collector beo_collector_topology = {"topology", sizeof(struct topology),
                                                     read_topology, .close = close_topology};
