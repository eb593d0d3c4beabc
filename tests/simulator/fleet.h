/* fleet.h - simulated agents, speaking the real protocol over TCP. */
#ifndef BEO_TESTS_SIMULATOR_FLEET_H
#define BEO_TESTS_SIMULATOR_FLEET_H

#include "common/inventory.h"
#include "common/wire.h"
#include "tests/simulator/model.h"

/* Runs models[i] as inventory->nodes[i], each with backlog_s seconds of samples already taken,
 * until SIGTERM or SIGINT, or for seconds if that is not 0. Returns how many each took in all. */
uint64_t sim_fleet_run(const struct beo_inventory *inventory, struct sim_model *models,
                       const uint8_t master[BEO_KEY_BYTES], uint64_t backlog_s, uint64_t seconds);

#endif
