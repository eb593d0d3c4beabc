/* The busiest processes, as detail. Their arguments may hold secrets, and are never read. */
#include "agents/collector.h"
#include "common/counter.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SHOWN 20

/* Numbered as in proc(5). */
enum field {
    FIRST_AFTER_NAME = 3,
    USER_TICKS = 14,
    SYSTEM_TICKS = 15,
    START = 22,
    RESIDENT_PAGES = 24
};

struct process {
    uint32_t pid;
    uint64_t start; /* tells a reused pid apart */
    uint64_t ticks;
    uint64_t rise;
    uint64_t pages;
    char name[32];
};

struct processes {
    struct process *items; /* by pid */
    size_t count;
    uint64_t read_ms;
};

static bool scan_process(const char *text, struct process *process)
{
    /* The name may hold blanks and brackets itself. */
    const char *name = text ? strchr(text, '(') : NULL;
    const char *at = name ? strrchr(name, ')') : NULL;
    if (!at)
        return false;
    snprintf(process->name, sizeof process->name, "%.*s", (int)(at - name - 1), name + 1);
    uint64_t fields[RESIDENT_PAGES + 1];
    for (int field = FIRST_AFTER_NAME; field <= RESIDENT_PAGES; field++) {
        if (!(at = strchr(at, ' ')))
            return false;
        at++;
        fields[field] = beo_scan_number(&at);
    }
    process->ticks = beo_counter_add(fields[USER_TICKS], fields[SYSTEM_TICKS]);
    process->start = fields[START];
    process->pages = fields[RESIDENT_PAGES];
    return true;
}

static int by_pid(const void *a, const void *b)
{
    const struct process *first = a;
    const struct process *second = b;
    return (first->pid > second->pid) - (first->pid < second->pid);
}

static int busiest_first(const void *a, const void *b)
{
    const struct process *first = a;
    const struct process *second = b;
    /* Adding one puts an unknown rise last. */
    if (first->rise != second->rise)
        return first->rise + 1 > second->rise + 1 ? -1 : 1;
    if (first->pages != second->pages)
        return first->pages > second->pages ? -1 : 1;
    return by_pid(a, b);
}

static uint64_t find_rise(const struct processes *old, const struct process *process)
{
    if (old->count == 0)
        return BEO_UNKNOWN;
    const struct process *before = bsearch(process, old->items, old->count, sizeof *before, by_pid);
    return before && before->start == process->start
               ? beo_counter_rise(before->ticks, process->ticks, 0)
               : process->ticks;
}

/* A static program cannot use the name service, so accounts from LDAP go by number. */
static struct beo_word user_name(const char *accounts, uint64_t uid)
{
    struct beo_word name = {{0}};
    if (uid == BEO_UNKNOWN)
        return name;
    for (const char *line = accounts; line; line = beo_scan_next_line(line)) {
        size_t length = strcspn(line, ":\n");
        const char *at = line[length] == ':' ? strpbrk(line + length + 1, ":\n") : NULL;
        if (at && *at++ == ':' && beo_scan_number(&at) == uid) {
            snprintf(name.text, sizeof name.text, "%.*s", (int)length, line);
            return name;
        }
    }
    snprintf(name.text, sizeof name.text, "%u", (unsigned)uid);
    return name;
}

static void add_rows(const struct processes *now, uint64_t elapsed_ms, struct beo_reading *reading)
{
    struct beo_buffer accounts = {0};
    beo_source_read(reading->root, &accounts, "etc/passwd");
    for (size_t i = 0; i < now->count && i < SHOWN; i++) {
        const struct process *process = &now->items[i];
        const char *status =
            beo_source_read(reading->root, reading->text, "proc/%u/status", process->pid);
        struct beo_word user = user_name(accounts.data, beo_scan_field(status, "Uid:"));
        double *row =
            beo_detail_add(reading->detail, BEO_DETAIL_PROCESS, process->name, user.text)->values;
        row[0] = process->pid;
        row[1] = beo_counter_rate(process->rise, elapsed_ms) * 100 / (double)sysconf(_SC_CLK_TCK);
        row[2] = beo_counter_value(process->pages) * (double)sysconf(_SC_PAGESIZE);
    }
    beo_buffer_free(&accounts);
}

static void read_processes(void *state, struct beo_reading *reading)
{
    struct processes *old = state;
    struct processes now = {.read_ms = reading->now_ms};
    struct beo_list names = beo_source_list(reading->root, "", "proc");
    for (size_t i = 0; i < names.count; i++) {
        uint64_t pid = beo_scan_field(names.items[i], "");
        struct process process = {.pid = (uint32_t)pid};
        if (pid > UINT32_MAX || !scan_process(beo_source_read(reading->root, reading->text,
                                                              "proc/%u/stat", process.pid),
                                              &process))
            continue;
        process.rise = find_rise(old, &process);
        *BEO_APPEND(now.items, now.count) = process;
    }
    beo_list_free(&names);
    if (now.count > 0) {
        qsort(now.items, now.count, sizeof *now.items, busiest_first);
        add_rows(&now, reading->now_ms - old->read_ms, reading);
        qsort(now.items, now.count, sizeof *now.items, by_pid);
    }
    free(old->items);
    *old = now;
}

static void close_processes(void *state)
{
    free(((struct processes *)state)->items);
}

const struct beo_collector beo_collector_processes = {"processes", sizeof(struct processes),
                                                      read_processes, .close = close_processes};
