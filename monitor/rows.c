#include "monitor/rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_VALUE 9e15
#define DECIMALS 3
/* The two low bits of a change say how many decimal zeros it ends in. That never gives 0, which
 * announces a value too far away for this, written whole. */
#define ZERO_BITS 2
#define WHOLE_CHANGE 0

static const int64_t powers[] = {1, 10, 100, 1000};

static int64_t rounded_cell(double value, int decimals)
{
    double size = fabs(value);
    if (!(size < LARGEST_VALUE))
        return BEO_CELL_UNKNOWN;
    if (size >= 1000)
        decimals = 0;
    int64_t cell = (int64_t)(size * (double)powers[decimals] + 0.5) * powers[DECIMALS - decimals];
    return value < 0 ? -cell : cell;
}

static int64_t cell_of(double value, bool exact)
{
    if (!exact)
        return rounded_cell(value, DECIMALS);
    int64_t bits;
    value += 0.0; /* -0 has the bits that stand for unknown */
    memcpy(&bits, &value, sizeof bits);
    return isfinite(value) ? bits : BEO_CELL_UNKNOWN;
}

void beo_row_fill_metrics(struct beo_row *row, const double values[BEO_METRIC_COUNT])
{
    row->exact = false;
    row->width = BEO_METRIC_COUNT;
    for (size_t id = 0; id < BEO_METRIC_COUNT; id++) {
        int decimals = beo_metrics[id].decimals;
        row->cells[id] = rounded_cell(values[id], decimals < DECIMALS ? decimals : DECIMALS);
    }
}

void beo_row_fill(struct beo_row *row, const double *values, size_t width, bool exact)
{
    row->exact = exact;
    row->width = width;
    for (size_t i = 0; i < width; i++)
        row->cells[i] = cell_of(values[i], exact);
}

static double value_of(int64_t cell, bool exact)
{
    if (cell == BEO_CELL_UNKNOWN)
        return NAN;
    if (exact) {
        double value;
        memcpy(&value, &cell, sizeof value);
        return value;
    }
    int64_t whole = cell / 1000;
    return cell % 1000 ? (double)cell / 1000 : (double)whole;
}

double beo_row_value(const struct beo_row *row, size_t column)
{
    return column < row->width ? value_of(row->cells[column], row->exact) : NAN;
}

double beo_number_round(double value, bool exact)
{
    return value_of(cell_of(value, exact), exact);
}

int64_t beo_row_start(const struct beo_row *row, int64_t previous)
{
    /* Rounding two dates to whole seconds can leave one second between them. */
    int64_t start = row->time - row->span;
    return start > previous + 1 ? start : previous;
}

/* printf here would double the cost of storing a row. */
static char *put_digits(char *out, uint64_t number)
{
    char reversed[20];
    size_t count = 0;
    do {
        reversed[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    while (count)
        *out++ = reversed[--count];
    return out;
}

static char *put_cell(char *out, int64_t cell, bool exact)
{
    if (cell == BEO_CELL_UNKNOWN) {
        *out++ = 'U';
        return out;
    }
    if (exact)
        return out + snprintf(out, BEO_NUMBER_MAX_TEXT, "%.15g", value_of(cell, true));
    if (cell < 0)
        *out++ = '-';
    uint64_t size = (uint64_t)(cell < 0 ? -cell : cell);
    out = put_digits(out, size / 1000);
    unsigned fraction = (unsigned)(size % 1000);
    if (fraction)
        *out++ = '.';
    for (; fraction; fraction = fraction % 100 * 10)
        *out++ = (char)('0' + fraction / 100);
    return out;
}

char *beo_number_put(char *out, double value, bool exact)
{
    int64_t cell = cell_of(value, exact);
    return cell == BEO_CELL_UNKNOWN ? out : put_cell(out, cell, exact);
}

size_t beo_row_format(const struct beo_row *row, char *text)
{
    char *out = put_digits(text, (uint64_t)row->time);
    for (size_t i = 0; i < row->width; i++) {
        *out++ = ':';
        out = put_cell(out, row->cells[i], row->exact);
    }
    *out = '\0';
    return (size_t)(out - text);
}

static uint8_t *put_change(uint8_t *out, int64_t from, int64_t to)
{
    int64_t change = (int64_t)((uint64_t)to - (uint64_t)from);
    unsigned zeros = change % 1000 == 0 ? 3U : change % 100 == 0 ? 2U : change % 10 == 0 ? 1U : 0U;
    uint64_t folded = beo_zigzag((uint64_t)(change / powers[zeros]));
    if (folded >> (64 - ZERO_BITS))
        return beo_varint_write(beo_varint_write(out, WHOLE_CHANGE), (uint64_t)to);
    return beo_varint_write(out, folded << ZERO_BITS | zeros);
}

static int64_t get_changed(struct beo_rows_reader *reader, int64_t from)
{
    uint64_t number = beo_varint_take(&reader->bytes);
    if (number == WHOLE_CHANGE)
        return (int64_t)beo_varint_take(&reader->bytes);
    uint64_t power = (uint64_t)powers[number % (1 << ZERO_BITS)];
    return (int64_t)((uint64_t)from + beo_unzigzag(number >> ZERO_BITS) * power);
}

static void start_row(struct beo_row *row)
{
    row->time = 0;
    for (size_t i = 0; i < BEO_ROW_MAX_WIDTH; i++)
        row->cells[i] = BEO_CELL_UNKNOWN;
}

void beo_rows_add(struct beo_rows *rows, const struct beo_row *row)
{
    if (!rows->count++) {
        rows->last = beo_alloc(1, sizeof *rows->last);
        start_row(rows->last);
        rows->first_time = row->time;
    }
    struct beo_row *last = rows->last;
    uint64_t changed = 0;
    for (size_t i = 0; i < row->width; i++)
        changed |= (uint64_t)(row->cells[i] != last->cells[i]) << i;

    uint8_t packed[(BEO_VARINT_MAX + 1) * (BEO_ROW_MAX_WIDTH + 4)];
    uint8_t *out = put_change(packed, last->time, row->time);
    out = beo_varint_write(out, (uint64_t)row->span);
    out = beo_varint_write(out, row->width << 1 | row->exact);
    out = beo_varint_write(out, changed);
    for (; changed; changed &= changed - 1) {
        int i = __builtin_ctzll(changed);
        out = put_change(out, last->cells[i], row->cells[i]);
        last->cells[i] = row->cells[i];
    }
    size_t length = (size_t)(out - packed);
    if (rows->length + length > rows->capacity) {
        rows->capacity = rows->length + rows->length / 4 + length + 512;
        rows->bytes = beo_resize(rows->bytes, rows->capacity, 1);
    }
    memcpy(rows->bytes + rows->length, packed, length);
    rows->length += length;
    rows->last_time = last->time = row->time;
}

void beo_rows_seal(struct beo_rows *rows)
{
    free(rows->last);
    rows->last = NULL;
    if (rows->length)
        rows->bytes = beo_resize(rows->bytes, rows->capacity = rows->length, 1);
}

void beo_rows_free(struct beo_rows *rows)
{
    free(rows->bytes);
    free(rows->last);
    memset(rows, 0, sizeof *rows);
}

void beo_rows_read(const struct beo_rows *rows, struct beo_rows_reader *reader)
{
    reader->bytes =
        (struct beo_bytes){rows->bytes, rows->count ? rows->bytes + rows->length : NULL, false};
    reader->left = rows->count;
    start_row(&reader->row);
}

bool beo_rows_next(struct beo_rows_reader *reader)
{
    if (!reader->left)
        return false;
    reader->left--;
    struct beo_row *row = &reader->row;
    row->time = get_changed(reader, row->time);
    row->span = (int64_t)beo_varint_take(&reader->bytes);
    uint64_t shape = beo_varint_take(&reader->bytes);
    row->width = (size_t)(shape >> 1);
    row->exact = shape & 1;
    for (uint64_t changed = beo_varint_take(&reader->bytes); changed; changed &= changed - 1) {
        int i = __builtin_ctzll(changed);
        row->cells[i] = get_changed(reader, row->cells[i]);
    }
    return true;
}
