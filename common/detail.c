#include "common/detail.h"

#include "common/varint.h"

#include <math.h>
#include <stdio.h>

#define ENCODED_MAX 60000
#define ROW_MAX (sizeof(struct beo_detail_row) + 32)

// clang-format off
const struct beo_detail_layout beo_detail_layouts[BEO_DETAIL_KIND_COUNT] = {
    [BEO_DETAIL_CORE] = {"cores", NULL, {
        {"cpu_percent", BEO_UNIT_PERCENT}, {"user_percent", BEO_UNIT_PERCENT},
        {"system_percent", BEO_UNIT_PERCENT}, {"iowait_percent", BEO_UNIT_PERCENT},
        {"steal_percent", BEO_UNIT_PERCENT}}},
    [BEO_DETAIL_INTERFACE] = {"interfaces", "state", {
        {"rx_bytes_per_s", BEO_UNIT_BYTES_PER_S}, {"tx_bytes_per_s", BEO_UNIT_BYTES_PER_S},
        {"errors_per_s", BEO_UNIT_PER_S}, {"drops_per_s", BEO_UNIT_PER_S},
        {"speed_mbit_per_s", BEO_UNIT_MBIT_PER_S}, {"counted", BEO_UNIT_NUMBER}}},
    [BEO_DETAIL_RDMA] = {"rdma", "state", {
        {"rx_bytes_per_s", BEO_UNIT_BYTES_PER_S}, {"tx_bytes_per_s", BEO_UNIT_BYTES_PER_S},
        {"errors_per_s", BEO_UNIT_PER_S}, {"speed_mbit_per_s", BEO_UNIT_MBIT_PER_S}}},
    [BEO_DETAIL_DISK] = {"disks", NULL, {
        {"read_bytes_per_s", BEO_UNIT_BYTES_PER_S}, {"write_bytes_per_s", BEO_UNIT_BYTES_PER_S},
        {"busy_percent", BEO_UNIT_PERCENT}}},
    [BEO_DETAIL_FILESYSTEM] = {"filesystems", "type", {
        {"total_bytes", BEO_UNIT_BYTES}, {"free_bytes", BEO_UNIT_BYTES},
        {"used_percent", BEO_UNIT_PERCENT}}},
    [BEO_DETAIL_SENSOR] = {"sensors", "label", {{"temperature_celsius", BEO_UNIT_CELSIUS}}},
    [BEO_DETAIL_PROCESS] = {"processes", "user", {
        {"pid", BEO_UNIT_NUMBER}, {"cpu_percent", BEO_UNIT_PERCENT},
        {"resident_bytes", BEO_UNIT_BYTES}}},
    [BEO_DETAIL_NOTE] = {"notes", "text", {{NULL, BEO_UNIT_NUMBER}}},
};
// clang-format on

struct beo_detail_row *beo_detail_add(struct beo_detail *detail, enum beo_detail_kind kind,
                                      const char *name, const char *text)
{
    struct beo_detail_row *row = BEO_APPEND(detail->rows, detail->count);
    row->kind = kind;
    snprintf(row->name, sizeof row->name, "%s", name);
    snprintf(row->text, sizeof row->text, "%s", text);
    for (size_t i = 0; i < BEO_DETAIL_VALUES; i++)
        row->values[i] = NAN;
    return row;
}

void beo_detail_free(struct beo_detail *detail)
{
    free(detail->rows);
    *detail = (struct beo_detail){0};
}

/* Hundredths, plus one so that 0 is left to mean unknown. */
static uint64_t pack(double value)
{
    if (!(value > -1e16 && value < 1e16))
        return 0;
    return beo_zigzag((uint64_t)(int64_t)(value * 100 + (value < 0 ? -0.5 : 0.5))) + 1;
}

static double unpack(uint64_t packed)
{
    return packed ? (double)(int64_t)beo_unzigzag(packed - 1) / 100 : NAN;
}

void beo_detail_encode(const struct beo_detail *detail, struct beo_buffer *out)
{
    size_t last_start = out->length + ENCODED_MAX - ROW_MAX;
    for (size_t i = 0; i < detail->count && i < BEO_DETAIL_ROWS_MAX && out->length <= last_start;
         i++) {
        const struct beo_detail_row *row = &detail->rows[i];
        size_t used = BEO_DETAIL_VALUES;
        while (used > 0 && isnan(row->values[used - 1]))
            used--;
        beo_varint_add(out, row->kind);
        beo_varint_add_text(out, row->name);
        beo_varint_add_text(out, row->text);
        beo_varint_add(out, used);
        for (size_t value = 0; value < used; value++)
            beo_varint_add(out, pack(row->values[value]));
    }
}

int beo_detail_decode(struct beo_detail *detail, const void *bytes, size_t length)
{
    beo_detail_free(detail);
    if (length == 0)
        return 0;
    struct beo_bytes in = {bytes, (const uint8_t *)bytes + length, false};
    while (!in.bad && in.at < in.end && detail->count < BEO_DETAIL_ROWS_MAX) {
        struct beo_detail_row *row = beo_detail_add(detail, BEO_DETAIL_NOTE, "", "");
        uint64_t kind = beo_varint_take(&in);
        beo_varint_take_text(&in, row->name, sizeof row->name);
        beo_varint_take_text(&in, row->text, sizeof row->text);
        uint64_t count = beo_varint_take(&in);
        for (uint64_t i = 0; i < count && !in.bad; i++) {
            double value = unpack(beo_varint_take(&in));
            if (i < BEO_DETAIL_VALUES)
                row->values[i] = value;
        }
        if (kind < BEO_DETAIL_KIND_COUNT)
            row->kind = (enum beo_detail_kind)kind;
        else
            detail->count--;
    }
    if (in.bad)
        beo_detail_free(detail);
    return in.bad ? -1 : 0;
}
