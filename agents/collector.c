#include "agents/collector.h"

void *beo_collector_open(const struct beo_collector *collector, int root)
{
    void *state = beo_alloc(1, collector->size);
    if (collector->open)
        collector->open(state, root);
    return state;
}

void beo_collector_close(const struct beo_collector *collector, void *state)
{
    if (collector->close)
        collector->close(state);
    free(state);
}
