/* beo-simulator plays many nodes on loopback, for tests, benchmarks and trying the dashboard. */
#include "common/agent.h"
#include "common/file.h"
#include "common/nodeset.h"
#include "common/places.h"
#include "common/units.h"
#include "tests/simulator/fleet.h"

#include <arpa/inet.h>
#include <getopt.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"
#define MARK "# Nodes played by beo-simulator.\n"
#define NODES_PER_SWITCH 32
#define LARGEST_JOB 96

static const char usage[] =
    "usage: beo-simulator setup COUNT     write a cluster of n1 to nCOUNT, its inventory and keys\n"
    "       beo-simulator agent NODE      print a config for a real beo-agent to play that node\n"
    "       beo-simulator run [OPTION...] play the nodes until SIGTERM\n"
    "The cluster is the one that beo would use: set XDG_CONFIG_HOME and XDG_STATE_HOME.\n"
    "  --down SET          silent; each SIGUSR1 brings them up or takes them down again\n"
    "  --slow SET          at 40% of their peers' work\n"
    "  --hot SET, --full-memory SET, --full-disk SET, --link-errors SET, --slow-link SET\n"
    "  --gpu SET           with a metric of their own, gpu_percent\n"
    "  --backlog DURATION  start with this much history to deliver, up to 75m\n"
    "  --for DURATION      then stop, and print how many samples each node took\n";

/* Traits come first, in their order. */
static const struct option options[] = {
    {"down", 1, NULL, 't'},
    {"slow", 1, NULL, 't'},
    {"hot", 1, NULL, 't'},
    {"full-memory", 1, NULL, 't'},
    {"full-disk", 1, NULL, 't'},
    {"link-errors", 1, NULL, 't'},
    {"slow-link", 1, NULL, 't'},
    {"gpu", 1, NULL, 't'},
    {"backlog", 1, NULL, 'b'},
    {"for", 1, NULL, 'f'},
    {0},
};

/* Below the range from which outgoing connections take theirs. */
static uint16_t free_port(void)
{
    for (int attempt = 0;; attempt++) {
        uint16_t port = (uint16_t)(20000 + randombytes_uniform(10000));
        struct sockaddr_in address = {AF_INET, htons(port), {inet_addr(LOOPBACK)}, {0}};
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        int result = bind(fd, (struct sockaddr *)&address, sizeof address);
        close(fd);
        if (result == 0 || attempt == 100)
            return port;
    }
}

static int write_cluster_file(const char *path, int64_t count, struct beo_error *err)
{
    struct beo_buffer text = {0};
    if (beo_file_read(path, 1 << 24, &text, NULL) == 0 &&
        strncmp(beo_buffer_text(&text), MARK, strlen(MARK)) != 0) {
        beo_buffer_free(&text);
        return beo_fail(err, "%s is a real cluster; choose another with BEO_CLUSTER", path);
    }
    beo_buffer_free(&text);
    beo_buffer_puts(&text, MARK "nodes = (\n");
    for (int first = 1, leaf = 1; first <= count; first += NODES_PER_SWITCH, leaf++) {
        int last = count < first + NODES_PER_SWITCH ? (int)count : first + NODES_PER_SWITCH - 1;
        beo_buffer_printf(&text,
                          "  { hosts = \"n[%d-%d]\"; groups = [\"%s\"]; switch = \"leaf%d\"; }%s\n",
                          first, last, leaf % 4 ? "compute" : "gpu", leaf, last < count ? "," : "");
    }
    beo_buffer_puts(&text, ");\n");
    char *folder = beo_strndup(path, (size_t)(strrchr(path, '/') - path));
    int result = beo_file_make_folder(folder, 0755, err) < 0
                     ? -1
                     : beo_file_replace(path, text.data, text.length, 0644, err);
    free(folder);
    beo_buffer_free(&text);
    return result;
}

static void add_member(struct beo_inventory *inventory, int number)
{
    char *name = beo_format("n%d", number);
    struct beo_member *member = beo_inventory_add(inventory, name);
    member->host = name;
    member->id = beo_format("%032x", number);
    member->address = beo_strdup(LOOPBACK);
    member->arch = beo_strdup("x86_64");
    member->release = beo_strdup("debian 12");
    member->sockets = member->numa_nodes = SIM_SOCKETS;
    member->cores = SIM_CORES;
    member->threads = SIM_THREADS;
    member->mem_total_bytes = (int64_t)SIM_MEMORY_KB * 1024;
    member->disk_total_bytes = (int64_t)SIM_DISK_KB * 1024;
    member->ready = true;
}

static int set_up(const struct beo_places *places, const char *count_text, struct beo_error *err)
{
    int64_t count;
    uint8_t master[BEO_KEY_BYTES];
    if (beo_parse_integer(count_text, 1, 60000, &count, err) < 0 ||
        write_cluster_file(places->config, count, err) < 0 ||
        beo_file_make_folder(places->state, 0755, err) < 0 ||
        beo_agent_master_key(places->state, true, master, err) < 0)
        return -1;
    struct beo_inventory *inventory = beo_alloc(1, sizeof *inventory);
    inventory->head_name = beo_strdup("head");
    inventory->head_address = beo_strdup(LOOPBACK);
    inventory->subnet = beo_strdup("127.0.0.0/8");
    inventory->monitor_port = free_port();
    for (int number = 1; number <= count; number++)
        add_member(inventory, number);
    int result = beo_inventory_save(inventory, places->state, err);
    beo_inventory_destroy(inventory);
    return result;
}

static int print_agent_config(const struct beo_inventory *inventory, const uint8_t *master,
                              const char *name, struct beo_error *err)
{
    const struct beo_member *member = beo_inventory_node(inventory, name);
    if (!member)
        return beo_fail(err, "there is no node %s", name);
    struct beo_agent_config config = {.address = LOOPBACK,
                                      .port = (uint16_t)inventory->monitor_port};
    snprintf(config.id, sizeof config.id, "%s", member->id);
    beo_agent_key(master, config.id, config.key);
    char *text = beo_agent_config_text(&config);
    fputs(text, stdout);
    free(text);
    return 0;
}

static int give_trait(const struct beo_inventory *inventory, struct sim_model *models, int trait,
                      const char *set, struct beo_error *err)
{
    struct beo_names names = {0};
    int result = beo_nodeset_expand(set, NULL, &names, err);
    for (size_t i = 0; i < inventory->node_count; i++)
        models[i].traits[trait] |= beo_names_has(&names, inventory->nodes[i].name);
    beo_names_free(&names);
    return result;
}

static int play(const struct beo_inventory *inventory, const uint8_t *master, int argc, char **argv,
                struct beo_error *err)
{
    size_t count = inventory->node_count;
    size_t job_size = count > 4 * (size_t)LARGEST_JOB ? LARGEST_JOB : count > 32 ? count / 4 : 8;
    struct sim_model *models = beo_alloc(count, sizeof *models);
    for (size_t i = 0; i < count; i++)
        models[i] = (struct sim_model){.index = i, .job = i / job_size};
    double backlog_s = 0, seconds = 0;
    int result = 0;
    for (int code, row; result == 0 && (code = getopt_long(argc, argv, "", options, &row)) != -1;)
        result = code == '?' ? beo_fail(err, "see beo-simulator --help")
                 : code == 't'
                     ? give_trait(inventory, models, row, optarg, err)
                     : beo_parse_duration(optarg, code == 'b' ? &backlog_s : &seconds, err);
    if (result == 0) {
        uint64_t taken =
            sim_fleet_run(inventory, models, master, (uint64_t)backlog_s, (uint64_t)seconds);
        if (seconds > 0)
            printf("%llu\n", (unsigned long long)taken);
    }
    free(models);
    return result;
}

static int act(const struct beo_places *places, int argc, char **argv, struct beo_error *err)
{
    if (strcmp(argv[0], "setup") == 0)
        return set_up(places, argv[1], err);
    struct beo_inventory *inventory = beo_inventory_load(places->state, err);
    uint8_t master[BEO_KEY_BYTES];
    int result = -1;
    if (inventory && (!inventory->head_address || strcmp(inventory->head_address, LOOPBACK) != 0))
        beo_fail(err, "cluster %s is not simulated; run beo-simulator setup", places->cluster);
    else if (inventory && beo_agent_master_key(places->state, false, master, err) == 0)
        result = strcmp(argv[0], "run") == 0 ? play(inventory, master, argc, argv, err)
                                             : print_agent_config(inventory, master, argv[1], err);
    beo_inventory_destroy(inventory);
    return result;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "run") != 0 &&
        !(argc == 3 && (strcmp(mode, "setup") == 0 || strcmp(mode, "agent") == 0))) {
        fputs(usage, stderr);
        return 2;
    }
    struct beo_places places;
    struct beo_error err;
    int result = beo_places_find(&places, NULL, NULL, &err);
    if (result == 0)
        result = act(&places, argc - 1, argv + 1, &err);
    if (result < 0)
        fprintf(stderr, "beo-simulator: %s\n", err.text);
    beo_places_free(&places);
    return result < 0;
}
