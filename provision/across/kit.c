#include "provision/across/kit.h"

#include "common/agent.h"
#include "common/file.h"

#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_SOURCE (64U << 20)

static bool mentions_header(const char *path)
{
    struct beo_buffer text = {0};
    bool found = beo_file_read(path, LARGEST_SOURCE, &text, NULL) == 0 &&
                 (strstr(beo_buffer_text(&text), "<beo-bridge.h>") ||
                  strstr(beo_buffer_text(&text), "\"beo-bridge.h\""));
    beo_buffer_free(&text);
    return found;
}

bool beo_bridge_is_used(const char *source)
{
    char *copy = beo_strdup(source);
    const char *folder = dirname(copy);
    bool found = mentions_header(source);
    DIR *listing =
        fnmatch("*.[cC]*(c|pp|xx|++)", source, FNM_EXTMATCH) == 0 ? opendir(folder) : NULL;
    for (struct dirent *entry; !found && listing && (entry = readdir(listing));)
        if (fnmatch("*.h?(h|pp|xx)", entry->d_name, FNM_EXTMATCH) == 0) {
            char *header = beo_format("%s/%s", folder, entry->d_name);
            found = mentions_header(header);
            free(header);
        }
    if (listing)
        closedir(listing);
    free(copy);
    return found;
}

/* Each architecture's kit lies beside its agent, and is named after it. */
int beo_bridge_kit(const char *source, const char *arch, char **folder, struct beo_error *err)
{
    *folder = NULL;
    if (!beo_bridge_is_used(source))
        return 0;
    char *agent = beo_agent_path(arch, err);
    if (!agent)
        return beo_fail_within(err, "libbeo-bridge is built along with the agent");
    *folder = beo_format("%.*s/bridge%s", (int)(strrchr(agent, '/') - agent), agent,
                         strrchr(strrchr(agent, '/'), '-'));
    free(agent);
    if (access(*folder, X_OK) == 0)
        return 0;
    beo_fail(err, "%s is missing; run make install again", *folder);
    beo_replace(folder, NULL);
    return -1;
}

void beo_bridge_kit_flags(const char *folder, struct beo_list *argv)
{
    beo_list_addf(argv, "-I%s", folder);
    beo_list_addf(argv, "%s/beo-bridge.o", folder);
    beo_list_add(argv, "-pthread");
}
