/* usage_line.h - the last line of `beo run`: what the job's nodes did, from the monitor. */
#ifndef BEO_CLI_USAGE_LINE_H
#define BEO_CLI_USAGE_LINE_H

#include "cli/cli.h"
#include "provision/placement/placement.h"

/* For a job that has just ended after so many seconds. On stderr, as JSON with --json. */
void beo_say_usage(const struct beo_cli *cli, const struct beo_placement *placement, double seconds,
                   int status);

#endif
