/* table.h - aligned columns on stdout. */
#ifndef BEO_CLI_TABLE_H
#define BEO_CLI_TABLE_H

#include "common/list.h"

#include <stdio.h>

struct beo_table {
    const char *align;     /* a letter a column: 'l' or 'r' */
    struct beo_list cells; /* row after row, the headings first */
};

/* Prints the table, safe for a terminal, and frees its cells. */
void beo_table_print(struct beo_table *table);
void beo_table_write(struct beo_table *table, FILE *out);

#endif
