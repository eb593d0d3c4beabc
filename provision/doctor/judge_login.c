/* Logins: the doctor's own, the launcher's, and those from node to node. */
#include "provision/doctor/judges.h"

#include "common/subnet.h"

#include <string.h>

enum {
    DEFAULT_TREE_WIDTH = 64
};

/* What the launch host's ssh said when it failed. It is tried once a launch has failed. */
static const char *launcher_refusal(const struct beo_patient *host)
{
    const char *text = beo_chart(host, "launcher_ssh");
    return text && *text ? text : NULL;
}

static char *quote_launcher(const struct beo_doctor *doctor, const struct beo_patient *host,
                            const char *words)
{
    const char *text = launcher_refusal(host);
    if (!text || !strstr(text, words))
        return NULL;
    /* "mpi@10.0.0.1: Permission denied" would differ from node to node. */
    return beo_format("ssh from %s says: %s", doctor->launcher->name, strstr(text, words));
}

static char *own_failure(const struct beo_patient *host, const char *outcome)
{
    return beo_chart_is(host, "lost", outcome) ? beo_chart_summary(host, "lost_why") : NULL;
}

char *beo_judge_host_key(struct beo_doctor *doctor, const struct beo_patient *host)
{
    if (beo_chart_is(host, "lost", "refused") &&
        strstr(beo_chart_text(host, "lost_why"), "host key"))
        return beo_strdup(beo_chart(host, "lost_why"));
    return quote_launcher(doctor, host, "Host key verification failed");
}

char *beo_judge_loose_modes(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return beo_chart_summary(host, "loose");
}

char *beo_judge_login(struct beo_doctor *doctor, const struct beo_patient *host)
{
    if (!beo_chart_is(host, "lost", "refused"))
        return quote_launcher(doctor, host, "Permission denied");
    if (beo_chart(host, "refusal"))
        return beo_chart_summary(host, "refusal");
    /* The advice that follows is for commands that may use a password. */
    const char *why = beo_chart_text(host, "lost_why");
    return beo_strndup(why, strcspn(why, ";"));
}

char *beo_judge_cut_name(struct beo_doctor *doctor, const struct beo_patient *host)
{
    if (doctor->failed != BEO_LAYER_LAUNCH || !beo_doctor_openmpi(doctor) ||
        !strchr(host->name, '.') || beo_address_parse(host->name, NULL) ||
        beo_doctor_switch(doctor, "orte_keep_fqdn_hostnames", "prte_keep_fqdn_hostnames") ||
        !beo_chart(host, "short_ssh") || !*beo_chart(host, "short_ssh") || launcher_refusal(host))
        return NULL;
    return beo_strdup("ssh works by the full name, but not by the part before the first dot");
}

char *beo_judge_unreachable(struct beo_doctor *doctor, const struct beo_patient *host)
{
    char *evidence = own_failure(host, "unreachable");
    return evidence ? evidence : quote_launcher(doctor, host, "");
}

char *beo_judge_silent(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return beo_chart(host, "lost") ? own_failure(host, beo_chart(host, "lost")) : NULL;
}

size_t beo_doctor_tree_width(const struct beo_doctor *doctor)
{
    if (!beo_doctor_openmpi(doctor) ||
        beo_doctor_switch(doctor, "plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn"))
        return 0;
    const char *radix = beo_doctor_setting(doctor, doctor->launcher, "routed_radix");
    size_t width = radix ? strtoul(radix, NULL, 10) : DEFAULT_TREE_WIDTH;
    size_t remote = beo_doctor_node_count(doctor, BEO_STOPS) - doctor->launcher->runs_ranks;
    return remote > width ? width : 0;
}

char *beo_judge_tree(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    const char *child = beo_chart(host, "tree_child");
    const char *text = child ? beo_chart_of(host, "ssh", child) : NULL;
    if (!text || !*text)
        return NULL;
    const char *cause = strrchr(text, ':');
    return beo_format("ssh to another node says: %s", cause && cause[1] ? cause + 2 : text);
}
