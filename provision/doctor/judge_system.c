/* What each machine is like, whatever the MPI. */
#include "provision/doctor/judges.h"

#include "common/units.h"

#include <math.h>
#include <string.h>

enum {
    MAX_SKEW_S = 2,
    LEAST_TMP_BYTES = 16 << 20,
    LEAST_SHM_BYTES = 100 << 20, /* above the 64 MB that containers get */
    SPARE_NEIGHBOURS = 8
};

char *beo_judge_mount(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return beo_chart_summary(host, "bad_mount");
}

char *beo_judge_architecture(struct beo_doctor *doctor, const struct beo_patient *host)
{
    const char *ours = beo_chart(doctor->launcher, "arch");
    if (doctor->without_mpi || !ours || !beo_chart(host, "arch") ||
        beo_chart_is(host, "arch", ours))
        return NULL;
    return beo_format("is %s, but %s, which builds and launches programs, is %s",
                      beo_chart(host, "arch"), doctor->launcher->name, ours);
}

char *beo_judge_cpu(struct beo_doctor *doctor, const struct beo_patient *host)
{
    /* Those that compilers use by themselves under -march=native. */
    static const char *const features[] = {"ssse3",    "sse4_2",   "popcnt",  "avx",  "avx2",
                                           "fma",      "bmi2",     "avx512f", "neon", "avx512bw",
                                           "avx512vl", "avx512dq", "atomics", "sve",  "sve2"};
    struct beo_list ours = {0};
    struct beo_list theirs = {0};
    struct beo_buffer lacking = {0};
    beo_list_split(&ours, beo_chart_text(doctor->launcher, "cpu_flags"), " ");
    beo_list_split(&theirs, beo_chart_text(host, "cpu_flags"), " ");
    for (size_t i = 0; !doctor->without_mpi && theirs.count && i < BEO_COUNT(features); i++)
        if (beo_list_has(&ours, features[i]) && !beo_list_has(&theirs, features[i]))
            beo_buffer_printf(&lacking, "%s%s", lacking.length ? ", " : "lacks ", features[i]);
    if (lacking.length)
        beo_buffer_printf(&lacking, ", which %s has", doctor->launcher->name);
    beo_list_free(&ours);
    beo_list_free(&theirs);
    return lacking.data;
}

char *beo_judge_clock(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    /* It read its clock at some time between the question and the answer. */
    double ahead = beo_chart_number(host, "clock") - beo_chart_number(host, "answered");
    double behind = beo_chart_number(host, "asked") - beo_chart_number(host, "clock");
    if (!(ahead > MAX_SKEW_S) && !(behind > MAX_SKEW_S))
        return NULL;
    return beo_format("its clock is about %s %s this machine's",
                      beo_show_duration(round(fmax(ahead, behind))).text,
                      ahead > behind ? "ahead of" : "behind");
}

char *beo_judge_uid(struct beo_doctor *doctor, const struct beo_patient *host)
{
    const struct beo_patient *launcher = doctor->launcher;
    if (!beo_chart_is(host, "user", beo_chart(launcher, "user")) || !beo_chart(host, "uid") ||
        !beo_chart(launcher, "uid") || beo_chart_is(host, "uid", beo_chart(launcher, "uid")))
        return NULL;
    return beo_format("%s has uid %s, but %s on %s", beo_chart(host, "user"),
                      beo_chart(host, "uid"), beo_chart(launcher, "uid"), launcher->name);
}

static char *judge_room(const struct beo_patient *host, const char *folder, const char *fault_key,
                        const char *blocks_key, double least)
{
    if (beo_chart(host, fault_key))
        return beo_format("cannot write in %s: %s", folder, beo_chart(host, fault_key));
    const char *size = strchr(beo_chart_text(host, blocks_key), ' ');
    double bytes = size ? beo_chart_number(host, blocks_key) * strtod(size, NULL) : NAN;
    return bytes < least ? beo_format("%s has %s free", folder, beo_show_bytes(bytes).text) : NULL;
}

char *beo_judge_temp(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    char *evidence =
        judge_room(host, beo_chart_text(host, "tmp"), "tmp_fault", "tmp_blocks", LEAST_TMP_BYTES);
    if (!evidence && host->runs_ranks)
        evidence = judge_room(host, "/dev/shm", "shm_fault", "shm_blocks", LEAST_SHM_BYTES);
    if (!evidence && beo_chart(host, "no_room"))
        evidence = beo_strdup("there is no room for a program in /var/tmp, /tmp, /dev/shm or home");
    return evidence;
}

char *beo_judge_strays(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return beo_chart_summary(host, "stray");
}

char *beo_judge_memlock(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    double bytes = beo_chart_number(host, "memlock") * 1024;
    if (!beo_chart(host, "rdma_up") || !(bytes < beo_chart_number(host, "mem_total_bytes") / 2))
        return NULL;
    return beo_format("has RDMA, and ulimit -l allows %s", beo_show_bytes(bytes).text);
}

char *beo_judge_arp(struct beo_doctor *doctor, const struct beo_patient *host)
{
    /* The table is the kernel's, so each network that the host is on draws from it. */
    struct beo_list addresses = beo_chart_lines(host, "addresses");
    size_t needed = SPARE_NEIGHBOURS + doctor->host_count * (addresses.count ? addresses.count : 1);
    beo_list_free(&addresses);
    if (!(beo_chart_number(host, "arp_limit") < (double)needed))
        return NULL;
    return beo_format("gc_thresh3 is %s, and the cluster needs %zu", beo_chart(host, "arp_limit"),
                      needed);
}
