/* hpl.h - size HPL's problem, write its input and read its result. No I/O. */
#ifndef BEO_PROVISION_MEASURE_HPL_H
#define BEO_PROVISION_MEASURE_HPL_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

#define BEO_HPL_LEAST_ORDER 256

struct beo_hpl_node {
    const char *boot_id; /* nodes that have the same one share their memory */
    double free_bytes;
    int ranks;
};
/* How much of the matrix each rank can hold, all holding the same. 0 if nothing. */
double beo_hpl_room(const struct beo_hpl_node *nodes, size_t count);
/* The largest order that fits, and the order that takes this long at this speed. */
int64_t beo_hpl_order_in(double room_bytes, int64_t ranks);
int64_t beo_hpl_order_for(double seconds, double gflops);
double beo_hpl_seconds(int64_t order, double gflops);

struct beo_hpl_shape {
    int64_t order;
    int64_t block;
    int64_t rows; /* of the grid of ranks, which is as square as can be and no taller than wide */
    int64_t columns;
};
struct beo_hpl_shape beo_hpl_shape(int64_t order, int64_t ranks);
/* The text of hpccinf.txt. The caller frees it. */
char *beo_hpl_input(struct beo_hpl_shape shape);

struct beo_hpl_result {
    int64_t rank;
    int64_t order;
    double gflops;
    double residual;  /* scaled; NaN if it is not a number */
    bool passed;      /* by HPL's word, and by the residual */
    double section_s; /* the solve, and making and checking the matrix, in whole seconds */
};
/* Reads a line of templates/measure/hpl.sh. */
bool beo_hpl_parse(const char *line, struct beo_hpl_result *result);

#endif
