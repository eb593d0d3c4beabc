/* Disks, power and sensors, and sources that are absent, odd or stuck. */
#include "common/counter.h"
#include "tests/unit/agent_rig.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RAPL "sys/class/powercap/intel-rapl"
#define HWMON "sys/class/hwmon/hwmon"
#define RANGE 262143328850U

static void write_diskstats(int reads, long long sectors)
{
    static const char *const names[] = {"sda",  "sda1", "nvme0n1",   "nvme0n1p1",
                                        "dm-0", "md0",  "cciss/c0d0"};
    struct beo_buffer text = {0};
    for (size_t i = 0; i < BEO_COUNT(names); i++)
        beo_buffer_printf(&text, "   8   %zu %s %d 0 %lld 0 %d 0 %lld 0 0 %d 0\n", i, names[i],
                          reads, sectors, reads, sectors / 2, reads);
    unit_write("proc/diskstats", text.data);
    beo_buffer_free(&text);
}

static void start_disks(struct rig *rig, int reads, long long sectors)
{
    rig_device("block", "sda", true);
    rig_device("block", "nvme0n1", true);
    rig_device("block", "cciss!c0d0", true);
    rig_device("block", "dm-0", false);
    rig_device("block", "md0", false);
    unit_write("sys/block/nvme0n1/queue/hw_sector_size", "4096\n");
    write_diskstats(reads, sectors);
    rig_start(rig);
}

static void whole_disks_count_once_in_sectors_of_512(void)
{
    struct rig rig;
    start_disks(&rig, 0, 0);
    rig_look(&rig, 0);
    write_diskstats(2500, 1000);
    rig_step(&rig, 10000);
    rig_look(&rig, 0);
    ASSERT_VALUE(rig.values[BEO_DISK_READ_BYTES_PER_S], 3 * 51200);
    ASSERT_VALUE(rig.values[BEO_DISK_WRITE_BYTES_PER_S], 3 * 25600);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_DISK, "nvme0n1")->values[0], 51200);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_DISK, "nvme0n1")->values[2], 25);
    CU_ASSERT_PTR_NULL(rig_row(&rig, BEO_DETAIL_DISK, "md0"));
    /* The rate stands between readings. */
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_DISK_READ_BYTES_PER_S], 3 * 51200);
    rig_stop(&rig);
}

static void a_disk_may_wrap_or_be_replaced(void)
{
    struct rig rig;
    start_disks(&rig, 500, UINT32_MAX - 499);
    write_diskstats(600, 500);
    rig_step(&rig, 10000);
    ASSERT_VALUE(rig.values[BEO_DISK_READ_BYTES_PER_S], 3 * 51200);
    write_diskstats(3, 900);
    rig_step(&rig, 10000);
    ASSERT_VALUE(rig.values[BEO_DISK_READ_BYTES_PER_S], NAN);
    rig_stop(&rig);
}

static void only_writable_local_file_systems_are_asked(void)
{
    static const char *const skipped[] = {"/nfs", "/fuse", "/cd", "/bind", "/covered"};
    for (size_t i = 0; i < BEO_COUNT(skipped); i++)
        mkdir(skipped[i] + 1, 0755);
    mkdir("my data", 0755);
    unit_write("proc/mounts",
               "/dev/sda1 / ext4 rw 0 0\nhead:/x /nfs nfs4 rw 0 0\n"
               "u@h: /fuse fuse.sshfs rw 0 0\n/dev/sdc /cd ext4 ro 0 0\n"
               "/dev/sdb /my\\040data xfs rw,noatime 0 0\n/dev/sdb /bind xfs rw 0 0\n"
               "/dev/sdd /covered ext4 rw 0 0\nhead:/y /covered nfs rw 0 0\n");
    struct rig rig;
    rig_start(&rig);
    rig_look(&rig, 0);
    for (size_t i = 0; i < BEO_COUNT(skipped); i++)
        CU_ASSERT_PTR_NULL(rig_row(&rig, BEO_DETAIL_FILESYSTEM, skipped[i]));
    ASSERT_TEXT(rig_row(&rig, BEO_DETAIL_FILESYSTEM, "/my data")->text, "xfs");
    struct statvfs status;
    CU_ASSERT_FATAL(statvfs(".", &status) == 0);
    ASSERT_VALUE(rig.values[BEO_DISK_TOTAL_BYTES],
                 (double)status.f_blocks * (double)status.f_frsize);
    CU_ASSERT(rig.values[BEO_DISK_FREE_BYTES] <= rig.values[BEO_DISK_TOTAL_BYTES]);
    CU_ASSERT(rig.values[BEO_DISK_FULLEST_PERCENT] >= 0 &&
              rig.values[BEO_DISK_FULLEST_PERCENT] <= 100);
    rig_stop(&rig);
}

static void write_zone(const char *suffix, const char *name, unsigned long long energy)
{
    char path[100];
    snprintf(path, sizeof path, RAPL "%s/name", suffix);
    rig_write(path, "%s\n", name);
    snprintf(path, sizeof path, RAPL "%s/max_energy_range_uj", suffix);
    rig_write(path, "%llu\n", (unsigned long long)RANGE);
    snprintf(path, sizeof path, RAPL "%s/energy_uj", suffix);
    rig_write(path, "%llu\n", energy);
}

static void energy_wraps_once_at_its_own_range(void)
{
    CU_ASSERT_EQUAL(beo_counter_energy(RANGE - 5, 10, RANGE, 10000), 15);
    CU_ASSERT_EQUAL(beo_counter_energy(5, 10, BEO_UNKNOWN, 10000), 5);
    CU_ASSERT_EQUAL(beo_counter_energy(RANGE - 5, 10, BEO_UNKNOWN, 10000), BEO_UNKNOWN);
    CU_ASSERT_EQUAL(beo_counter_energy(5, 10, RANGE, 3600000), BEO_UNKNOWN);
    CU_ASSERT_EQUAL(beo_counter_energy(RANGE / 2, 10, RANGE, 10000), BEO_UNKNOWN);
    write_zone(":0", "package-0", RANGE - 200000000);
    struct rig rig;
    rig_start(&rig);
    write_zone(":0", "package-0", 2000000000);
    rig_step(&rig, 10000);
    ASSERT_VALUE(rig.values[BEO_POWER_WATTS], 220);
    rig_stop(&rig);
}

static void power_is_packages_and_memory(void)
{
    struct rig rig;
    for (unsigned long long round = 0; round < 2; round++) {
        write_zone(":0", "package-0", round * 1000000000);
        write_zone(":0:0", "core", round * 700000000);
        write_zone(":0:1", "dram", round * 100000000);
        write_zone(":1", "package-1", round * 10000000);
        write_zone(":2", "psys", round * 3000000000);
        write_zone("-mmio:0", "package-0", round * 1000000000);
        if (round == 0)
            rig_start(&rig);
    }
    rig_step(&rig, 10000);
    ASSERT_VALUE(rig.values[BEO_POWER_WATTS], 111);
    rig_stop(&rig);
}

static void forbidden_energy_is_unknown_and_explained_once(void)
{
    write_zone(":0", "package-0", 5);
    chmod(RAPL ":0/energy_uj", 0);
    chmod(".", 0755);
    bool root = geteuid() == 0;
    CU_ASSERT(!root || seteuid(65534) == 0);
    struct rig rig;
    rig_start(&rig);
    for (int i = 0; i < 3; i++)
        rig_step(&rig, 10000);
    CU_ASSERT(!root || seteuid(0) == 0);
    ASSERT_VALUE(rig.values[BEO_POWER_WATTS], NAN);
    ASSERT_TEXT(
        rig_log(&rig),
        "beo-agent: power: only root may open the RAPL counters; start the agent as root\n");
    rig_look(&rig, 0);
    CU_ASSERT_PTR_NOT_NULL(rig_row(&rig, BEO_DETAIL_NOTE, "power"));
    rig_stop(&rig);
}

static void only_the_needed_sensors_are_read(void)
{
    unit_write(HWMON "0/name", "k10temp\n");
    unit_write(HWMON "0/temp1_label", "Tctl\n");
    unit_write(HWMON "0/temp1_input", "88000\n");
    unit_write(HWMON "0/temp2_label", "Tdie\n");
    unit_write(HWMON "0/temp2_input", "61500\n");
    unit_write(HWMON "1/name", "nvme\n");
    unit_write(HWMON "1/temp1_input", "70000\n");
    unit_write(HWMON "2/name", "nct6775\n");
    unit_write(HWMON "2/temp1_input", "99000\n");
    struct rig rig;
    rig_start(&rig);
    ASSERT_VALUE(rig.values[BEO_TEMPERATURE_CELSIUS], 61.5);
    rig_look(&rig, 0);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_SENSOR, "nct6775")->values[0], 99);
    CU_ASSERT_PTR_NULL(rig_row(&rig, BEO_DETAIL_SENSOR, "nvme"));
    rig_stop(&rig);
}

static void thermal_zones_stand_in_for_a_cpu_sensor(void)
{
    unit_write("sys/class/thermal/thermal_zone0/temp", "-44000\n");
    unit_write("sys/class/thermal/thermal_zone1/temp", "-273200\n");
    unit_write("sys/class/thermal/thermal_zone2/temp", "255000\n");
    struct rig rig;
    rig_start(&rig);
    ASSERT_VALUE(rig.values[BEO_TEMPERATURE_CELSIUS], -44);
    rig_stop(&rig);
}

static void a_stuck_sensor_harms_nothing_else_and_then_rests(void)
{
    const char *input = HWMON "0/temp1_input";
    unit_write(HWMON "0/name", "coretemp\n");
    unit_write(input, "50000\n");
    struct rig rig;
    rig_start(&rig);
    CU_ASSERT_FATAL(unlink(input) == 0 && mkfifo(input, 0644) == 0);
    rig.wait_ms = 100;
    unit_write("proc/loadavg", "3.00 0.00 0.00\n");
    unit_write("proc/vmstat", "oom_kill 1\n");
    /* Queued jobs may be late on a busy machine, so step until they are in. */
    for (int i = 0; i < 600 && (i < 2 || rig.values[BEO_OOM_KILLS] != 1); i++)
        rig_step(&rig, i < 2 ? 10000 : 1);
    ASSERT_VALUE(rig.values[BEO_TEMPERATURE_CELSIUS], NAN);
    ASSERT_VALUE(rig.values[BEO_LOAD1], 3);
    ASSERT_VALUE(rig.values[BEO_OOM_KILLS], 1);
    ASSERT_CONTAINS(rig_log(&rig), "temperature: the source does not answer");

    usleep(100000); /* so that the read is a slow one, however late it began */
    close(open(input, O_WRONLY));
    unlink(input);
    unit_write(input, "60000\n");
    rig.wait_ms = 60000;
    uint64_t stuck_ms = RIG_START_MS + 10000;
    for (int i = 0; i < 60000 && rig.values[BEO_TEMPERATURE_CELSIUS] != 60; i++) {
        usleep(1000);
        rig_step(&rig, 10000);
    }
    CU_ASSERT(rig.now_ms >= stuck_ms + 60000);
    ASSERT_VALUE(rig.values[BEO_TEMPERATURE_CELSIUS], 60);
    rig_stop(&rig);
}

static void what_is_absent_is_unknown(void)
{
    struct rig rig;
    rig_start(&rig);
    rig_step(&rig, 10000);
    for (int id = 0; id < BEO_METRIC_COUNT; id++) {
        bool needs_no_file =
            id == BEO_UPTIME_S || (id >= BEO_DISK_TOTAL_BYTES && id <= BEO_DISK_FULLEST_PERCENT);
        if (!needs_no_file)
            rig_compare(rig.values[id], NAN, beo_metrics[id].name, __FILE__, __LINE__);
    }
    rig_stop(&rig);
}

static void damaged_files_give_no_wild_percentages(void)
{
    static const char *const files[][2] = {
        {"proc/stat",
         "cpu  10 20 30 40 50 60 70 80\ncpu0 1 2 3 4\ncpu1 5 6 7 8\nprocs_running 3\n"},
        {"proc/meminfo", "MemTotal: 900 kB\nMemFree: 10 kB\nMemAvailable: 500 kB\nCached: 70 kB\n"},
        {"proc/loadavg", "1.00 2.00 3.00 1/2 3\n"},
        {"proc/net/dev", HWMON ":\n  eth0: 1 2 3 4 5 6 7 8 9 10 11 12\n"},
        {"proc/diskstats", " 8 0 sda 1 2 3 4 5 6 7 8 9 10\n"},
        {"proc/mounts", "/dev/sda / ext4 rw 0 0\n/dev/sdb /a\\040b xfs rw 0 0\n"},
        {"proc/1/stat", "1 (init) S 0 1 1 0 -1 0 0 0 0 0 5 6 0 0 20 0 1 0 3 4096 3\n"},
        {"etc/passwd", "root:x:0:0::/root:/bin/sh\n"},
        {"sys/devices/system/cpu/online", "0-1,4\n"},
        {"metrics.d/gpu", "gpu_load 1.5\nfan=2\n"},
    };
    static const char noise[] = " \n:-.()\\09a\xff";
    rig_device("block", "sda", true);
    unit_write("proc/1/status", "Uid:\t0\n");
    unit_write("sys/devices/system/cpu/cpu4/online", "1\n");
    struct rig rig;
    rig_open(&rig);
    for (int round = 0; round < 60; round++) {
        for (size_t i = 0; i < BEO_COUNT(files); i++) {
            char *text = beo_strdup(files[i][1]);
            size_t length = strlen(text);
            for (size_t hits = unit_random(4); hits > 0; hits--)
                text[unit_random(length)] = noise[unit_random(sizeof noise)];
            unit_write(files[i][0], text);
            free(text);
        }
        rig_step(&rig, 60000);
        rig_look(&rig, 0);
        for (int id = 0; id < BEO_METRIC_COUNT; id++) {
            CU_ASSERT_FALSE(rig.values[id] < 0 || isinf(rig.values[id]));
            CU_ASSERT_FALSE(beo_metrics[id].unit == BEO_UNIT_PERCENT && rig.values[id] > 100.001);
        }
    }
    rig_stop(&rig);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(whole_disks_count_once_in_sectors_of_512),
    UNIT_TEST(a_disk_may_wrap_or_be_replaced),
    UNIT_TEST(only_writable_local_file_systems_are_asked),
    UNIT_TEST(energy_wraps_once_at_its_own_range),
    UNIT_TEST(power_is_packages_and_memory),
    UNIT_TEST(forbidden_energy_is_unknown_and_explained_once),
    UNIT_TEST(only_the_needed_sensors_are_read),
    UNIT_TEST(thermal_zones_stand_in_for_a_cpu_sensor),
    UNIT_TEST(a_stuck_sensor_harms_nothing_else_and_then_rests),
    UNIT_TEST(what_is_absent_is_unknown),
    UNIT_TEST(damaged_files_give_no_wild_percentages),
    {0},
};
