/* Network interfaces and RDMA ports. */
#include "tests/unit/agent_rig.h"

#include <inttypes.h>

#define HEADING "Inter-|   Receive    |  Transmit\n face |bytes    packets|bytes    packets\n"
#define PORT "sys/class/infiniband/mlx4_0/ports/1/"
#define OTHER_PORT "sys/class/infiniband/mlx4_0/ports/2/"

static void write_eth0(uint64_t bytes, uint64_t packets)
{
    rig_write("proc/net/dev",
              HEADING "  eth0:%" PRIu64 " %" PRIu64 " 0 0 0 0 0 0 500 5 0 0 0 0 0 0\n", bytes,
              packets);
}

static void start_eth0(struct rig *rig, const char *speed, uint64_t bytes, uint64_t packets)
{
    rig_device("class/net", "eth0", true);
    unit_write("sys/class/net/eth0/ifindex", "2\n");
    unit_write("sys/class/net/eth0/speed", speed);
    write_eth0(bytes, packets);
    rig_start(rig);
}

static double step_eth0(struct rig *rig, uint64_t bytes, uint64_t packets)
{
    write_eth0(bytes, packets);
    rig_step(rig, 1000);
    return rig->values[BEO_NET_RX_BYTES_PER_S];
}

static void every_column_reaches_its_metric(void)
{
    struct rig rig;
    start_eth0(&rig, "1000\n", 0, 0);
    ASSERT_VALUE(rig.values[BEO_NET_RX_BYTES_PER_S], NAN);
    unit_write("proc/net/dev", HEADING "  eth0: 2000 20 2 4 9 9 9 9 1500 15 6 8 9 9 9 9\n");
    rig_step(&rig, 2000);
    ASSERT_VALUE(rig.values[BEO_NET_RX_BYTES_PER_S], 1000);
    ASSERT_VALUE(rig.values[BEO_NET_TX_BYTES_PER_S], 500);
    ASSERT_VALUE(rig.values[BEO_NET_RX_PACKETS_PER_S], 10);
    ASSERT_VALUE(rig.values[BEO_NET_TX_PACKETS_PER_S], 5);
    ASSERT_VALUE(rig.values[BEO_NET_ERRORS_PER_S], 4);
    ASSERT_VALUE(rig.values[BEO_NET_DROPS_PER_S], 6);
    ASSERT_VALUE(rig.values[BEO_NET_SPEED_MBIT_PER_S], 1000);
    rig_stop(&rig);
}

static void a_reset_gives_one_unknown_interval(void)
{
    struct rig rig;
    start_eth0(&rig, "1000\n", 9000000000, 100);
    ASSERT_VALUE(step_eth0(&rig, 300, 101), NAN);
    ASSERT_VALUE(rig.values[BEO_NET_RX_PACKETS_PER_S], NAN);
    ASSERT_VALUE(step_eth0(&rig, 1000, 102), 700);
    rig_stop(&rig);
}

static void a_new_ifindex_is_a_reset_though_the_count_rises(void)
{
    struct rig rig;
    start_eth0(&rig, "1000\n", 100, 1);
    unit_write("sys/class/net/eth0/ifindex", "9\n");
    ASSERT_VALUE(step_eth0(&rig, 5000, 50), NAN);
    ASSERT_VALUE(step_eth0(&rig, 5100, 51), 100);
    rig_stop(&rig);
}

static void a_wrap_counts_if_the_link_can_carry_it(void)
{
    struct rig rig;
    start_eth0(&rig, "1000\n", UINT32_MAX - 999, 1000000);
    ASSERT_VALUE(step_eth0(&rig, 100000000, 1100000), 100001000);
    /* 4 GB in a second is beyond the link. */
    ASSERT_VALUE(step_eth0(&rig, 50, 1100001), NAN);
    /* The bytes could have wrapped, but the packets tell of a reset. */
    step_eth0(&rig, UINT32_MAX - 999, 3000000);
    ASSERT_VALUE(step_eth0(&rig, 50, 1), NAN);
    rig_stop(&rig);
}

static void a_wrap_is_unknown_at_an_unknown_speed(void)
{
    struct rig rig;
    start_eth0(&rig, "-1\n", UINT32_MAX - 999, 10);
    ASSERT_VALUE(step_eth0(&rig, 50, 11), NAN);
    ASSERT_VALUE(rig.values[BEO_NET_SPEED_MBIT_PER_S], NAN);
    rig_stop(&rig);
}

static void counters_have_64_bits_and_may_touch_the_colon(void)
{
    struct rig rig;
    start_eth0(&rig, "1000\n", 18000000000000000000U, 1);
    ASSERT_VALUE(step_eth0(&rig, 18000000005000000001U, 2), 5000000001);
    rig_stop(&rig);
}

/* Gives interface number i a rate of 10^i bytes a second, so the total tells which were counted. */
static double total_of(const char *const *names, size_t count, struct rig *rig)
{
    rig_open(rig);
    for (int round = 0; round < 2; round++) {
        struct beo_buffer text = {0};
        beo_buffer_puts(&text, HEADING);
        for (size_t i = 0; i < count; i++)
            beo_buffer_printf(&text, "%6s: %.0f 0 0 0 0 0 0 0 0 0 0 0\n", names[i],
                              round * pow(10, (double)i));
        unit_write("proc/net/dev", text.data);
        beo_buffer_free(&text);
        rig_step(rig, 1000);
        rig_look(rig, 0);
    }
    return rig->values[BEO_NET_RX_BYTES_PER_S];
}

static void only_physical_interfaces_count_whatever_their_names(void)
{
    static const char *const names[] = {"lo", "bond0", "eth0", "veth9", "eth1", "lan1"};
    static const bool physical[] = {false, false, false, true, true, true};
    for (size_t i = 0; i < BEO_COUNT(names); i++)
        rig_device("class/net", names[i], physical[i]);
    unit_write("sys/class/net/lan1/lower_eth1/x", "a switch port, whose bytes all pass eth1");
    struct rig rig;
    ASSERT_VALUE(total_of(names, BEO_COUNT(names), &rig), 11000);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_INTERFACE, "bond0")->values[0], 10);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_INTERFACE, "bond0")->values[5], 0);
    ASSERT_VALUE(rig_row(&rig, BEO_DETAIL_INTERFACE, "eth1")->values[5], 1);
    rig_stop(&rig);
}

static void a_container_counts_what_is_not_stacked(void)
{
    static const char *const names[] = {"lo", "eth0", "eth0.7", "docker0"};
    for (size_t i = 0; i < BEO_COUNT(names); i++)
        rig_device("class/net", names[i], false);
    unit_write("sys/class/net/eth0.7/lower_eth0/x", "");
    unit_write("sys/class/net/docker0/bridge/stp_state", "0\n");
    struct rig rig;
    ASSERT_VALUE(total_of(names, BEO_COUNT(names), &rig), 10);
    rig_stop(&rig);
}

static void an_interface_that_comes_or_goes_makes_no_spike(void)
{
    struct rig rig;
    start_eth0(&rig, "1000\n", 100, 1);
    rig_device("class/net", "usb0", true);
    unit_write("proc/net/dev", HEADING "usb0: 7000000 1 0 0 0 0 0 0 0 0 0 0\n"
                                       "eth0: 200 2 0 0 0 0 0 0 500 5 0 0\n");
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_NET_RX_BYTES_PER_S], NAN);
    ASSERT_VALUE(step_eth0(&rig, 300, 3), NAN);
    ASSERT_VALUE(step_eth0(&rig, 400, 4), 100);
    rig_stop(&rig);
}

static void start_port(struct rig *rig)
{
    unit_write(PORT "state", "4: ACTIVE\n");
    unit_write(PORT "rate", "2.5 Gb/sec (1X SDR)\n");
    unit_write(PORT "counters/port_rcv_data", "1000\n");
    unit_write(PORT "counters/port_xmit_data", "1000\n");
    unit_write(PORT "counters/symbol_error", "5\n");
    unit_write(PORT "counters/link_downed", "1\n");
    rig_start(rig);
}

static void rdma_counts_words_of_four_bytes(void)
{
    struct rig rig;
    start_port(&rig);
    unit_write(PORT "counters/port_rcv_data", "1250\n");
    unit_write(PORT "counters/port_xmit_data", "1001\n");
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_RDMA_RX_BYTES_PER_S], 1000);
    ASSERT_VALUE(rig.values[BEO_RDMA_TX_BYTES_PER_S], 4);
    ASSERT_VALUE(rig.values[BEO_RDMA_SPEED_MBIT_PER_S], 2500);
    unit_write(PORT "counters/symbol_error", "24\n");
    unit_write(PORT "counters/link_downed", "2\n");
    rig_step(&rig, 9000);
    ASSERT_VALUE(rig.values[BEO_RDMA_ERRORS_PER_S], 2);
    rig_look(&rig, 0);
    ASSERT_TEXT(rig_row(&rig, BEO_DETAIL_RDMA, "mlx4_0/1")->text, "active");
    rig_stop(&rig);
}

static void a_stopped_rdma_counter_is_unknown(void)
{
    struct rig rig;
    start_port(&rig);
    unit_write(PORT "counters/port_rcv_data", "4294967295\n");
    for (int i = 0; i < 2; i++) {
        rig_step(&rig, 1000);
        ASSERT_VALUE(rig.values[BEO_RDMA_RX_BYTES_PER_S], NAN);
        ASSERT_VALUE(rig.values[BEO_RDMA_TX_BYTES_PER_S], 0);
    }
    rig_stop(&rig);
}

static void wide_rdma_counters_are_preferred(void)
{
    unit_write(PORT "counters_ext/port_rcv_data_64", "4294967295\n");
    unit_write(OTHER_PORT "state", "4: ACTIVE\n");
    unit_write(OTHER_PORT "counters/port_rcv_data", "N/A (no PMA)\n");
    struct rig rig;
    start_port(&rig);
    unit_write(PORT "counters_ext/port_rcv_data_64", "5294967295\n");
    rig_step(&rig, 60000);
    ASSERT_VALUE(rig.values[BEO_RDMA_RX_BYTES_PER_S], 4e9 / 60);
    rig_stop(&rig);
}

static void a_port_with_only_its_own_counters_counts_bytes(void)
{
    struct rig rig;
    unit_write(PORT "state", "4: ACTIVE\n");
    unit_write(PORT "hw_counters/rx_bytes", "100\n");
    rig_start(&rig);
    unit_write(PORT "hw_counters/rx_bytes", "350\n");
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_RDMA_RX_BYTES_PER_S], 250);
    rig_stop(&rig);
}

static void ipoib_is_not_added_to_its_port(void)
{
    rig_device("class/net", "ib0", true);
    unit_write("proc/net/dev", HEADING "ib0: 0 0 0 0 0 0 0 0 0 0 0 0\n");
    struct rig rig;
    start_port(&rig);
    unit_write("proc/net/dev", HEADING "ib0: 400 1 0 0 0 0 0 0 0 0 0 0\n");
    unit_write(PORT "counters/port_rcv_data", "3000\n");
    rig_step(&rig, 1000);
    ASSERT_VALUE(rig.values[BEO_RDMA_RX_BYTES_PER_S], 8000);
    ASSERT_VALUE(rig.values[BEO_NET_RX_BYTES_PER_S], 400);
    rig_stop(&rig);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(every_column_reaches_its_metric),
    UNIT_TEST(a_reset_gives_one_unknown_interval),
    UNIT_TEST(a_new_ifindex_is_a_reset_though_the_count_rises),
    UNIT_TEST(a_wrap_counts_if_the_link_can_carry_it),
    UNIT_TEST(a_wrap_is_unknown_at_an_unknown_speed),
    UNIT_TEST(counters_have_64_bits_and_may_touch_the_colon),
    UNIT_TEST(only_physical_interfaces_count_whatever_their_names),
    UNIT_TEST(a_container_counts_what_is_not_stacked),
    UNIT_TEST(an_interface_that_comes_or_goes_makes_no_spike),
    UNIT_TEST(rdma_counts_words_of_four_bytes),
    UNIT_TEST(a_stopped_rdma_counter_is_unknown),
    UNIT_TEST(wide_rdma_counters_are_preferred),
    UNIT_TEST(a_port_with_only_its_own_counters_counts_bytes),
    UNIT_TEST(ipoib_is_not_added_to_its_port),
    {0},
};
