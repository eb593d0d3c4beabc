#include "common/places.h"

#include "common/cluster_list.h"
#include "common/nodeset.h"
#include "common/text.h"

#include <dirent.h>
#include <libgen.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_CONFIG "/etc/beo"
#define SYSTEM_STATE "/var/lib/beo"
enum {
    MAX_CLUSTER_NAME = 40
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int find_caller(struct beo_places *places, struct beo_error *err)
{
    const char *sudo_user = geteuid() == 0 ? variable("SUDO_USER") : NULL;
    const struct passwd *account = sudo_user ? getpwnam(sudo_user) : NULL;
    if (!account && !(account = getpwuid(geteuid())))
        return beo_fail(err, "uid %u has no account on this machine", (unsigned)geteuid());
    places->caller = beo_strdup(account->pw_name);
    places->caller_home = beo_strdup(account->pw_dir);
    places->caller_uid = account->pw_uid;
    places->caller_gid = account->pw_gid;
    return 0;
}

static char *own_folder(const struct beo_places *places, const char *xdg, const char *under_home,
                        const char *for_root)
{
    const char *base = variable(xdg);
    if (base && *base == '/')
        return beo_format("%s/beo", base);
    if (geteuid() == 0)
        return beo_strdup(for_root);
    const char *home = variable("HOME");
    return beo_format("%s/%s/beo", home ? home : places->caller_home, under_home);
}

static char *absolute(const char *path)
{
    char *folder = *path == '/' ? NULL : get_current_dir_name();
    char *result = folder ? beo_format("%s/%s", folder, path) : beo_strdup(path);
    free(folder);
    return result;
}

/* A file's name without its ending, with what a cluster's name cannot hold replaced. */
static char *name_from_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *name = beo_strndup(slash ? slash + 1 : path, MAX_CLUSTER_NAME);
    char *dot = strrchr(name, '.');
    if (dot && dot > name)
        *dot = '\0';
    for (char *at = name; *at; at++)
        if (!beo_node_name_valid((char[]){'x', *at, '\0'}) || (at == name && strchr(".-", *at)))
            *at = '_';
    return name;
}

static bool names_cluster(const char *name)
{
    return beo_node_name_valid(name) && name[0] != '.' && strlen(name) <= MAX_CLUSTER_NAME;
}

static void list_folder(const char *folder, struct beo_names *names)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char *dot = strrchr(entries[i]->d_name, '.');
        if (dot && strcmp(dot, ".cfg") == 0) {
            *dot = '\0';
            if (names_cluster(entries[i]->d_name))
                beo_names_add(names, entries[i]->d_name);
        }
        free(entries[i]);
    }
    free(entries);
}

void beo_cluster_list(const struct beo_places *places, struct beo_names *names)
{
    char *configs = own_folder(places, "XDG_CONFIG_HOME", ".config", SYSTEM_CONFIG);
    list_folder(configs, names);
    if (geteuid() != 0)
        list_folder(SYSTEM_CONFIG, names);
    free(configs);
}

int beo_places_find(struct beo_places *places, const char *cluster, const char *config,
                    struct beo_error *err)
{
    *places = (struct beo_places){0};
    if (find_caller(places, err) < 0)
        return -1;
    if (!cluster && !config && !(cluster = variable("BEO_CLUSTER")))
        cluster = "default";
    char *name = places->cluster = cluster ? beo_strdup(cluster) : name_from_file(config);
    if (!names_cluster(name))
        return beo_fail(err,
                        "\"%s\" cannot name a cluster: use up to %d letters, digits, \"_\" "
                        "and \"-\"",
                        name, MAX_CLUSTER_NAME);

    char *configs = own_folder(places, "XDG_CONFIG_HOME", ".config", SYSTEM_CONFIG);
    char *states = own_folder(places, "XDG_STATE_HOME", ".local/state", SYSTEM_STATE);
    char *roots = beo_format(SYSTEM_CONFIG "/%s.cfg", name);
    places->config = config ? absolute(config) : beo_format("%s/%s.cfg", configs, name);
    places->own_state = beo_format("%s/%s", states, name);
    if (!config && geteuid() != 0 && access(places->config, F_OK) < 0 && access(roots, F_OK) == 0)
        beo_replace(&places->config, roots);
    bool borrowed = geteuid() != 0 && strcmp(places->config, roots) == 0;
    places->state = beo_format("%s/%s", borrowed ? SYSTEM_STATE : states, name);
    free(roots);
    free(states);
    free(configs);
    return 0;
}

void beo_places_free(struct beo_places *places)
{
    free(places->cluster);
    free(places->config);
    free(places->state);
    free(places->own_state);
    free(places->caller);
    free(places->caller_home);
    *places = (struct beo_places){0};
}

char *beo_program_path(const char *relative)
{
    /* Not realpath(): the link must still be read after an upgrade has replaced the program. */
    char program[4096] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return beo_strdup(relative);
    return beo_format("%s/%s", dirname(program), relative);
}

char *beo_helper_path(const char *name)
{
    const char *const folders[] = {"libexec/beo", BEO_AGENTS_FROM_BIN};
    char *path = NULL;
    for (size_t i = 0; i < BEO_COUNT(folders) && (!path || access(path, R_OK) < 0); i++) {
        char *relative = beo_format("%s/%s", folders[i], name);
        free(path);
        path = beo_program_path(relative);
        free(relative);
    }
    return path;
}
