/* RDMA traffic on each tick; errors, state and speed every ten seconds. */
#include "agents/collector.h"
#include "agents/collectors/ports.h"
#include "common/counter.h"

#include <stdio.h>
#include <string.h>

#define HEALTH_MS 10000

struct counts {
    uint64_t bytes[2];
    uint64_t byte_rises[2];
    uint64_t errors;
    uint64_t error_rise;
};

struct rdma {
    struct beo_port *ports;
    struct counts *counts;
    size_t count;
    uint64_t survey_ms;
    uint64_t read_ms;
    uint64_t health_ms;
    uint64_t health_window_ms;
};

static void close_rdma(void *state)
{
    struct rdma *rdma = state;
    beo_ports_free(rdma->ports, rdma->count);
    free(rdma->counts);
}

static void survey(struct rdma *rdma, int root)
{
    size_t count;
    struct beo_port *ports = beo_ports_find(root, &count);
    struct counts *counts = beo_alloc(count, sizeof *counts);
    memset(counts, 0xff, count * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        for (size_t old = 0; old < rdma->count; old++)
            if (strcmp(ports[i].device, rdma->ports[old].device) == 0 &&
                ports[i].number == rdma->ports[old].number &&
                ports[i].layout == rdma->ports[old].layout)
                counts[i] = rdma->counts[old];
    close_rdma(rdma);
    rdma->ports = ports;
    rdma->counts = counts;
    rdma->count = count;
}

static void read_port(struct beo_port *port, struct counts *counts, bool health,
                      struct beo_reading *reading)
{
    if (health) {
        beo_port_refresh(port, reading->root);
        uint64_t errors = beo_port_errors(port, reading->root);
        counts->error_rise = beo_counter_rise(counts->errors, errors, 0);
        counts->errors = errors;
    }
    uint64_t bytes[2] = {BEO_UNKNOWN, BEO_UNKNOWN};
    if (strcmp(port->state, "down") != 0)
        beo_port_bytes(port, reading->root, reading->text, bytes);
    for (int way = 0; way < 2; way++) {
        counts->byte_rises[way] = beo_counter_rise(counts->bytes[way], bytes[way], 0);
        counts->bytes[way] = bytes[way];
    }
}

static void add_totals(const struct rdma *rdma, uint64_t elapsed_ms, uint64_t *raw)
{
    uint64_t sums[3] = {0};
    for (size_t i = 0; i < rdma->count; i++) {
        const struct beo_port *port = &rdma->ports[i];
        const struct counts *counts = &rdma->counts[i];
        uint64_t *fastest = &raw[BEO_RAW_RDMA_SPEED_MBIT];
        if (port->speed_mbit != BEO_UNKNOWN &&
            (*fastest == BEO_UNKNOWN || port->speed_mbit > *fastest))
            *fastest = port->speed_mbit;
        if (!port->layout || strcmp(port->state, "down") == 0)
            continue;
        raw[BEO_RAW_RDMA_MS] = elapsed_ms;
        raw[BEO_RAW_RDMA_ERRORS_MS] = rdma->health_window_ms;
        raw[BEO_RAW_RDMA_RX_BYTES] = sums[0] = beo_counter_add(sums[0], counts->byte_rises[0]);
        raw[BEO_RAW_RDMA_TX_BYTES] = sums[1] = beo_counter_add(sums[1], counts->byte_rises[1]);
        raw[BEO_RAW_RDMA_ERRORS] = sums[2] = beo_counter_add(sums[2], counts->error_rise);
    }
}

static void add_rows(const struct rdma *rdma, uint64_t elapsed_ms, struct beo_detail *detail)
{
    for (size_t i = 0; i < rdma->count; i++) {
        const struct beo_port *port = &rdma->ports[i];
        char name[80];
        snprintf(name, sizeof name, "%s/%u", port->device, port->number);
        double *row = beo_detail_add(detail, BEO_DETAIL_RDMA, name, port->state)->values;
        row[0] = beo_counter_rate(rdma->counts[i].byte_rises[0], elapsed_ms);
        row[1] = beo_counter_rate(rdma->counts[i].byte_rises[1], elapsed_ms);
        row[2] = beo_counter_rate(rdma->counts[i].error_rise, rdma->health_window_ms);
        row[3] = beo_counter_value(port->speed_mbit);
    }
}

static void read_rdma(void *state, struct beo_reading *reading)
{
    struct rdma *rdma = state;
    if (beo_period_due(&rdma->survey_ms, reading->now_ms, BEO_SURVEY_MS))
        survey(rdma, reading->root);
    if (rdma->count == 0)
        reading->period_ms = BEO_SURVEY_MS;
    uint64_t last_health_ms = rdma->health_ms;
    bool health = beo_period_due(&rdma->health_ms, reading->now_ms, HEALTH_MS);
    if (health)
        rdma->health_window_ms = reading->now_ms - last_health_ms;
    for (size_t i = 0; i < rdma->count; i++)
        read_port(&rdma->ports[i], &rdma->counts[i], health, reading);
    if (reading->detail)
        add_rows(rdma, reading->now_ms - rdma->read_ms, reading->detail);
    else
        add_totals(rdma, reading->now_ms - rdma->read_ms, reading->sample->raw);
    rdma->read_ms = reading->now_ms;
}

const struct beo_collector beo_collector_rdma = {"rdma", sizeof(struct rdma), read_rdma,
                                                 .close = close_rdma};
