/* From the table of checks to findings. */
#include "provision/doctor/chart.h"

#include "common/text.h"

#include <string.h>

const struct beo_tally *beo_doctor_tally(struct beo_doctor *doctor, const char *key)
{
    size_t known = doctor->tallied.count;
    size_t at = beo_names_add(&doctor->tallied, key);
    if (at < known)
        return doctor->tallies[at];
    struct beo_tally *tally = *BEO_APPEND(doctor->tallies, known) = beo_alloc(1, sizeof *tally);
    struct beo_names machines = {0};
    /* The earliest text wins a tie, so the launch host's goes in first, counting for nothing. */
    if (beo_chart(doctor->launcher, key) && beo_tally_add(tally, beo_chart(doctor->launcher, key)))
        tally->counts[0] = 0;
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS) {
        const char *machine = beo_chart(host, "machine");
        if (!host->runs_ranks || (machine && beo_names_has(&machines, machine)))
            continue;
        if (machine)
            beo_names_add(&machines, machine);
        struct beo_list lines = beo_chart_lines(host, key);
        for (size_t i = 0; i < lines.count; i++)
            beo_tally_add(tally, lines.items[i]);
        beo_list_free(&lines);
    }
    beo_names_free(&machines);
    return tally;
}

static void forget_tallies(struct beo_doctor *doctor)
{
    for (size_t i = 0; i < doctor->tallied.count; i++) {
        beo_tally_free(doctor->tallies[i]);
        free(doctor->tallies[i]);
    }
    free(doctor->tallies);
    doctor->tallies = NULL;
    beo_names_free(&doctor->tallied);
}

static uint64_t bit_of(const struct beo_check *check)
{
    return UINT64_C(1) << (check - beo_checks);
}

static void accuse(struct beo_doctor *doctor, const struct beo_check *check,
                   struct beo_patient *host, const char *evidence)
{
    bool cured =
        doctor->inventory && check->bootstrap_cures && check->bootstrap_cures(doctor, host);
    struct beo_finding *finding = NULL;
    for (size_t i = 0; i < doctor->finding_count; i++)
        if (doctor->findings[i].check == check && doctor->findings[i].by_bootstrap == cured)
            finding = &doctor->findings[i];
    if (!finding) {
        finding = BEO_APPEND(doctor->findings, doctor->finding_count);
        *finding = (struct beo_finding){.check = check, .by_bootstrap = cured};
    }
    size_t known = finding->evidence.count;
    size_t at = beo_names_add(&finding->evidence, evidence);
    beo_list_add(at < known ? &finding->witnesses[at] : BEO_APPEND(finding->witnesses, known),
                 host->name);
    beo_names_add(&finding->hosts, host->name);
    host->accused |= bit_of(check);
}

/* The line of the failed job's output that holds the check's signature. */
static char *signed_line(const struct beo_doctor *doctor, const struct beo_check *check)
{
    const char *output = beo_chart_text(doctor->launcher, "output");
    const char *at = doctor->failed && check->signature ? strstr(output, check->signature) : NULL;
    while (at && at > output && at[-1] != '\n')
        at--;
    return at ? beo_format("the job said: %.*s", (int)strcspn(at, "\n"), at) : NULL;
}

/* Returns whether it accused any host. */
static bool apply(struct beo_doctor *doctor, const struct beo_check *check)
{
    bool found = false;
    char *said = signed_line(doctor, check);
    BEO_EACH_PATIENT (host, doctor, doctor->failed ? BEO_STOPS : BEO_BLINDS) {
        bool in_scope = (host->runs_ranks && check->scope & BEO_ON_NODES) ||
                        (host == doctor->launcher && check->scope & BEO_ON_LAUNCHER);
        char *evidence =
            in_scope && !(host->accused & bit_of(check)) ? check->judge(doctor, host) : NULL;
        if (evidence)
            accuse(doctor, check, host, evidence);
        found |= evidence != NULL;
        free(evidence);
    }
    BEO_EACH_PATIENT (host, doctor, BEO_STOPS)
        if (!found && said && beo_chart(host, "stalled"))
            accuse(doctor, check, host, said);
    /* Only now, so that the order of the hosts makes no difference. */
    BEO_EACH_PATIENT (host, doctor, check->effect)
        if (host->accused & bit_of(check))
            host->worst = check->effect;
    forget_tallies(doctor);
    found |= said != NULL;
    free(said);
    return found;
}

void beo_checks_apply(struct beo_doctor *doctor, enum beo_layer layer)
{
    for (const struct beo_check *check = beo_checks; check->name; check++)
        if (check->layer <= layer)
            apply(doctor, check);
}

void beo_checks_explain(struct beo_doctor *doctor)
{
    for (const struct beo_check *check = beo_checks; check->name; check++)
        if (apply(doctor, check) && check->effect >= BEO_FAILS)
            return;
}
