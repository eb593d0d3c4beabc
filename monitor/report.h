/* report.h - read what `beo status --json` prints, on this head or another, of any release. */
#ifndef BEO_MONITOR_REPORT_H
#define BEO_MONITOR_REPORT_H

#include "monitor/client.h"

/* Replaces the snapshot and the alerts, which start zeroed. What is missing or makes no sense is
 * unknown, and an entry with no name is left out. No I/O. */
void beo_report_read(const json_t *report, struct beo_snapshot *snapshot,
                     struct beo_events *alerts);

#endif
