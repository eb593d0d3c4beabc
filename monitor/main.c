/* beo-monitor collects from a cluster's agents, and draws graphs. `beo` starts it. */
#include "common/text.h"
#include "monitor/graph.h"
#include "monitor/supervisor.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGE_BLOCK_BYTES (2 << 20)

static const char usage[] = "usage: beo-monitor run|daemon CLUSTER CLUSTER_FILE STATE_FOLDER\n"
                            "       beo-monitor graph <DESCRIPTION >IMAGE\n"
                            "`beo monitor` and `beo graph` call these for you.\n";

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    bool detach = strcmp(mode, "daemon") == 0;
    struct beo_error err;
    int result;
    if (argc == 5 && (detach || strcmp(mode, "run") == 0)) {
        struct beo_places places = {.cluster = argv[2], .config = argv[3], .state = argv[4]};
        umask(022); /* any account may read the history */
        signal(SIGPIPE, SIG_IGN);
        /* Or each worker thread would keep the 3 MB in which it once built a file. */
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
        mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK_BYTES);
        result = detach ? beo_monitor_detach(&places, &err) : beo_monitor_run(&places, &err);
    } else if (argc == 2 && strcmp(mode, "graph") == 0) {
        result = beo_graph_draw(stdin, stdout, &err);
        /* librrd and fontconfig never free all that they took, which a leak check would report. */
        if (result == 0)
            _exit(EXIT_SUCCESS);
    } else if (strcmp(mode, "--version") == 0) {
        return puts("beo-monitor " BEO_VERSION) < 0;
    } else {
        bool asked = strcmp(mode, "--help") == 0;
        fputs(usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    if (result < 0)
        fprintf(stderr, "%s\n", beo_text_clean(err.text, true));
    return result < 0;
}
