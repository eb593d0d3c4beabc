#include "cli/table.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void beo_table_print(struct beo_table *table)
{
    beo_table_write(table, stdout);
}

void beo_table_write(struct beo_table *table, FILE *out)
{
    size_t columns = strlen(table->align);
    int *widths = beo_alloc(columns, sizeof *widths);
    char **cells = table->cells.items;
    for (size_t i = 0; i < table->cells.count; i++) {
        int width = width_of(beo_text_clean(cells[i], false));
        if (width > widths[i % columns])
            widths[i % columns] = width;
    }
    int owed = 0; /* blanks are printed only before text, so no line ends in them */
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % columns;
        int padding = widths[column] - width_of(cells[i]);
        bool right = table->align[column] == 'r';
        owed += right ? padding : 0;
        if (*cells[i]) {
            fprintf(out, "%*s%s", owed, "", cells[i]);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
        if (column + 1 == columns) {
            fputc('\n', out);
            owed = 0;
        }
    }
    free(widths);
    beo_list_free(&table->cells);
}
