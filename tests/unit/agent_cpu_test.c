/* CPU, topology, load, memory, users and processes. */
#include "common/file.h"
#include "tests/unit/agent_rig.h"

#include <string.h>
#include <unistd.h>
#include <utmp.h>

#define CPUS "sys/devices/system/cpu"

/* Starts the rig on one proc/stat, and steps it to another. */
static void step_stat(struct rig *rig, const char *before, const char *after)
{
    unit_write("proc/stat", before);
    rig_start(rig);
    unit_write("proc/stat", after);
    rig_step(rig, 1000);
}

static void guest_time_counts_once(void)
{
    struct rig rig;
    step_stat(&rig, "cpu  0 0 0 0 0 0 0 0 0 0\n", "cpu  40 10 5 30 5 4 6 0 35 10 99\n");
    ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], 65);
    ASSERT_VALUE(rig.values[BEO_CPU_USER_PERCENT], 40);
    ASSERT_VALUE(rig.values[BEO_CPU_NICE_PERCENT], 10);
    ASSERT_VALUE(rig.values[BEO_CPU_SYSTEM_PERCENT], 5);
    ASSERT_VALUE(rig.values[BEO_CPU_IOWAIT_PERCENT], 5);
    ASSERT_VALUE(rig.values[BEO_CPU_IRQ_PERCENT], 10);
    ASSERT_VALUE(rig.values[BEO_CPU_STEAL_PERCENT], 0);
    rig_stop(&rig);
}

static void missing_columns_are_unknown(void)
{
    struct rig rig;
    step_stat(&rig, "cpu  0 0 0 0\ncpu0 0 0 0 0\n", "cpu  20 0 5 75\ncpu0 20 0 5 75\n");
    ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], 25);
    ASSERT_VALUE(rig.values[BEO_CPU_STEAL_PERCENT], NAN);
    rig_stop(&rig);
}

static void a_column_that_steps_back_is_floored(void)
{
    struct rig rig;
    step_stat(&rig, "cpu  100 0 0 100 50 0 0 0\n", "cpu  125 0 0 175 47 0 0 0\n");
    ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], 25);
    ASSERT_VALUE(rig.values[BEO_CPU_IOWAIT_PERCENT], 0);
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], NAN);
    rig_stop(&rig);
}

static void steal_stands_on_its_own(void)
{
    struct rig rig;
    step_stat(&rig, "cpu  0 0 0 0 0 0 0 500 0 0\n", "cpu  30 0 0 10 0 0 0 560 30 0\n");
    ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], 30);
    ASSERT_VALUE(rig.values[BEO_CPU_STEAL_PERCENT], 60);
    unit_write("proc/stat", "cpu  80 0 0 60 0 0 0 20 30 0\n");
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], 50);
    ASSERT_VALUE(rig.values[BEO_CPU_STEAL_PERCENT], 0);
    rig_stop(&rig);
}

static void cores_go_by_number_and_return_afresh(void)
{
    static const char *const stats[] = {
        "cpu  0 0 0 0\ncpu0 0 0 0 0\ncpu1 0 0 0 0\ncpu2 0 0 0 0\n",
        "cpu  90 0 0 110\ncpu0 10 0 0 90\ncpu2 80 0 0 20\n",
        "cpu  190 0 0 9000\ncpu0 20 0 0 180\ncpu1 10 0 0 8000\ncpu2 160 0 0 40\n",
    };
    struct rig rig;
    unit_write("proc/stat", stats[0]);
    rig_start(&rig);
    rig_look(&rig, 0);
    for (size_t i = 1; i < BEO_COUNT(stats); i++) {
        unit_write("proc/stat", stats[i]);
        rig_step(&rig, 1000);
        rig_look(&rig, 0);
        ASSERT_VALUE(rig.values[BEO_CPU_PERCENT], NAN);
        ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_CORE, "2")->values[0], 80);
        const struct beo_detail_row *returned = rig_row(&rig, BEO_DETAIL_CORE, "1");
        CU_ASSERT(i == 1 ? !returned : isnan(returned->values[0]));
    }
    rig_stop(&rig);
}

static void a_huge_stat_is_read_to_its_end(void)
{
    struct rig rig;
    rig_open(&rig);
    for (int round = 0; round < 2; round++) {
        struct beo_buffer text = {0};
        beo_buffer_puts(&text, "cpu  1 1 1 1\n");
        for (int cpu = 0; cpu < 1024; cpu++)
            beo_buffer_printf(&text, "cpu%d %d 0 0 %d 0 0 0 0 0 0\n", cpu, round * 30, round * 70);
        beo_buffer_puts(&text, "intr");
        for (int i = 0; i < 20000; i++)
            beo_buffer_puts(&text, " 123456");
        beo_buffer_puts(&text, "\nprocs_running 8\n");
        unit_write("proc/stat", text.data);
        beo_buffer_free(&text);
        rig_step(&rig, 1000);
        rig_look(&rig, 0);
    }
    ASSERT_VALUE(rig.values[BEO_PROCS_RUNNING], 7);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_CORE, "1023")->values[0], 30);
    rig_stop(&rig);
}

static void write_cpu(int number, const char *package, const char *siblings)
{
    static const char *const files[] = {"physical_package_id", "thread_siblings", "core_id"};
    const char *const texts[] = {package, siblings, "0"};
    for (size_t i = 0; i < BEO_COUNT(files); i++) {
        char *path = beo_format(CPUS "/cpu%d/topology/%s", number, files[i]);
        rig_write(path, "%s\n", texts[i]);
        free(path);
    }
}

static void cores_are_sets_of_siblings(void)
{
    write_cpu(0, "36", "03");
    write_cpu(1, "36", "03");
    write_cpu(2, "36", "04");
    write_cpu(3, "8442", "08");
    write_cpu(10, "8442", "400");
    unit_write(CPUS "/cpufreq/boost", "1\n");
    unit_write(CPUS "/online", "0-3,10\n");
    unit_write("sys/devices/system/node/node8/cpumap", "00000000,0000040f\n");
    unit_write("sys/devices/system/node/node255/cpumap", "00000000,00000000\n");
    struct rig rig;
    rig_start(&rig);
    const uint64_t *counts = rig.sample.raw + BEO_RAW_SOCKETS;
    CU_ASSERT(memcmp(counts, (uint64_t[]){2, 4, 5, 1}, 4 * sizeof *counts) == 0);
    unit_write(CPUS "/online", "0-2\n");
    rig_step(&rig, 60000);
    CU_ASSERT(memcmp(counts, (uint64_t[]){1, 2, 3, 1}, 4 * sizeof *counts) == 0);
    rig_stop(&rig);
}

static void load_pressure_and_kills(void)
{
    unit_write("proc/loadavg", "12.05 0.50 100.00 3/400 999\n");
    unit_write("proc/pressure/cpu", "some avg10=1.25 avg60=9.00 total=5\n");
    unit_write("proc/pressure/io", "some avg10=80.00 avg60=9.00 total=5\nfull avg10=70.00\n");
    unit_write("proc/vmstat", "nr_free_pages 5\nno_oom_kill 9\noom_kill 3\n");
    struct rig rig;
    rig_start(&rig);
    ASSERT_VALUE(rig.values[BEO_LOAD1], 12.05);
    ASSERT_VALUE(rig.values[BEO_LOAD5], 0.5);
    ASSERT_VALUE(rig.values[BEO_LOAD15], 100);
    ASSERT_VALUE(rig.values[BEO_PRESSURE_CPU_PERCENT], 1.25);
    ASSERT_VALUE(rig.values[BEO_PRESSURE_MEM_PERCENT], NAN);
    ASSERT_VALUE(rig.values[BEO_PRESSURE_IO_PERCENT], 80);
    ASSERT_VALUE(rig.values[BEO_OOM_KILLS], 3);
    ASSERT_VALUE(rig.values[BEO_UPTIME_S], RIG_START_MS / 1000.0);
    rig_stop(&rig);
}

static void start_memory(struct rig *rig, const char *available, const char *more)
{
    rig_write("proc/meminfo",
              "MemTotal: 8000000000 kB\nMemFree: 1000 kB\n%sBuffers: 200 kB\nSwapCached: 7 kB\n"
              "Cached: 5000 kB\nSwapTotal: 900 kB\nSwapFree: 600 kB\nShmem: 40 kB\n"
              "SReclaimable: 300 kB\n%s",
              available, more);
    rig_start(rig);
}

static void page_cache_is_not_used_memory(void)
{
    struct rig rig;
    start_memory(&rig, "MemAvailable: 6000000000 kB\n", "");
    ASSERT_VALUE(rig.values[BEO_MEM_TOTAL_BYTES], 8e9 * 1024);
    ASSERT_VALUE(rig.values[BEO_MEM_USED_BYTES], 2e9 * 1024);
    ASSERT_VALUE(rig.values[BEO_MEM_CACHE_BYTES], 5460.0 * 1024);
    ASSERT_VALUE(rig.values[BEO_SWAP_TOTAL_BYTES], 900.0 * 1024);
    ASSERT_VALUE(rig.values[BEO_SWAP_USED_BYTES], 300.0 * 1024);
    rig_stop(&rig);
}

static void available_memory_is_estimated_when_missing_or_zero(void)
{
    for (int zero = 0; zero < 2; zero++) {
        struct rig rig;
        start_memory(&rig, zero ? "MemAvailable: 0 kB\n" : "", "");
        ASSERT_VALUE(rig.values[BEO_MEM_USED_BYTES], (8e9 - 6460) * 1024);
        rig_stop(&rig);
    }
}

static void the_zfs_cache_counts_above_its_floor(void)
{
    struct rig rig;
    unit_write("proc/spl/kstat/zfs/arcstats",
               "c_min    4    1000\nl2_size  4    7\nsize     4    5001\n");
    start_memory(&rig, "MemAvailable: 6000000000 kB\n", "");
    ASSERT_VALUE(rig.values[BEO_MEM_USED_BYTES], 2e9 * 1024 - 4001);
    ASSERT_VALUE(rig.values[BEO_MEM_CACHE_BYTES], 5460.0 * 1024 + 4001);
    unit_write("proc/spl/kstat/zfs/arcstats", "c_min    4    1000\nsize     4    500\n");
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_MEM_USED_BYTES], 2e9 * 1024);
    rig_stop(&rig);
}

static void huge_pages_stay_in_used_and_show_beside_it(void)
{
    struct rig rig;
    start_memory(&rig, "MemAvailable: 6000000000 kB\n",
                 "HugePages_Total: 100\nHugePages_Free: 75\nHugepagesize: 2048 kB\n");
    ASSERT_VALUE(rig.values[BEO_MEM_USED_BYTES], 2e9 * 1024);
    ASSERT_VALUE(rig.values[BEO_HUGE_TOTAL_BYTES], 200.0 * 1048576);
    ASSERT_VALUE(rig.values[BEO_HUGE_FREE_BYTES], 150.0 * 1048576);
    rig_stop(&rig);
}

static void users_are_distinct_accounts_at_a_terminal(void)
{
    const struct utmp records[] = {
        {.ut_type = BOOT_TIME, .ut_user = "reboot"},
        {.ut_type = USER_PROCESS, .ut_pid = getpid(), .ut_user = "ann"},
        {.ut_type = USER_PROCESS, .ut_pid = getpid(), .ut_user = "ann"},
        {.ut_type = DEAD_PROCESS, .ut_user = "left"},
        {.ut_type = USER_PROCESS, .ut_pid = INT32_MAX, .ut_user = "crashed"},
    };
    unit_write("run/utmp", "");
    CU_ASSERT_EQUAL(beo_file_replace("run/utmp", records, sizeof records, 0644, NULL), 0);
    struct rig rig;
    rig_start(&rig);
    ASSERT_VALUE(rig.values[BEO_USERS], 1);
    unit_write("run/systemd/sessions/1", "USER=ann\nSTATE=active\nCLASS=user\nTTY=pts/0\n");
    unit_write("run/systemd/sessions/2", "USER=bob\nSTATE=active\nCLASS=user\nSEAT=seat0\n");
    unit_write("run/systemd/sessions/3", "USER=mpi\nSTATE=active\nTYPE=tty\nCLASS=user\n");
    unit_write("run/systemd/sessions/4", "USER=gone\nSTATE=closing\nCLASS=user\nTTY=pts/1\n");
    unit_write("run/systemd/sessions/c1", "USER=gdm\nSTATE=active\nCLASS=greeter\nSEAT=seat0\n");
    rig_step(&rig, 10000);
    ASSERT_VALUE(rig.values[BEO_USERS], 2);
    rig_stop(&rig);
}

static void write_process(int pid, const char *name, int uid, long ticks, int start)
{
    char *path = beo_format("proc/%d/stat", pid);
    rig_write(path, "%d (%s) R 1 1 1 0 -1 0 0 0 0 0 %ld 0 0 0 -20 0 1 0 %d 4096 3 0\n", pid, name,
              ticks, start);
    free(path);
    path = beo_format("proc/%d/status", pid);
    rig_write(path, "Name:\tx\nUid:\t%d\t0\t0\t0\n", uid);
    free(path);
}

static void the_busiest_processes_come_first_with_their_users(void)
{
    long second = sysconf(_SC_CLK_TCK);
    unit_write("etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n");
    for (int pid = 100; pid < 130; pid++)
        write_process(pid, "idle", 0, 5000, 1);
    write_process(7, "a) R (b", 1000, 100, 1);
    write_process(8, "old", 0, 900000, 1);
    struct rig rig;
    rig_start(&rig);
    rig_look(&rig, 0);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_PROCESS, "old")->values[1], NAN);
    write_process(7, "a) R (b", 1000, 100 + 3 * second, 1);
    write_process(8, "new", 4242, second, 2);
    rig_look(&rig, 2000);
    const struct beo_detail_row *top = rig_row(&rig, BEO_DETAIL_PROCESS, "a) R (b");
    CU_ASSERT_FATAL(top && top + 20 == rig.detail.rows + rig.detail.count);
    ASSERT_TEXT(top[0].text, "ann");
    ASSERT_VALUE(top[0].values[0], 7);
    ASSERT_VALUE(top[0].values[1], 150);
    ASSERT_VALUE(top[0].values[2], 3.0 * (double)sysconf(_SC_PAGESIZE));
    ASSERT_TEXT(top[1].text, "4242");
    ASSERT_VALUE(top[1].values[1], 50);
    rig_stop(&rig);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(guest_time_counts_once),
    UNIT_TEST(missing_columns_are_unknown),
    UNIT_TEST(a_column_that_steps_back_is_floored),
    UNIT_TEST(steal_stands_on_its_own),
    UNIT_TEST(cores_go_by_number_and_return_afresh),
    UNIT_TEST(a_huge_stat_is_read_to_its_end),
    UNIT_TEST(cores_are_sets_of_siblings),
    UNIT_TEST(load_pressure_and_kills),
    UNIT_TEST(page_cache_is_not_used_memory),
    UNIT_TEST(available_memory_is_estimated_when_missing_or_zero),
    UNIT_TEST(the_zfs_cache_counts_above_its_floor),
    UNIT_TEST(huge_pages_stay_in_used_and_show_beside_it),
    UNIT_TEST(users_are_distinct_accounts_at_a_terminal),
    UNIT_TEST(the_busiest_processes_come_first_with_their_users),
    {0},
};
