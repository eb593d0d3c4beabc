/* Keys while help, a menu or a prompt is open. */
#include "tui/keys.h"

#include "common/text.h"
#include "tui/moment.h"

#include <stdio.h>
#include <string.h>

int beo_keys_menu(const struct beo_dashboard *dashboard, bool numbers_only,
                  enum beo_column_id columns[BEO_COLUMN_COUNT])
{
    enum beo_column_id current = numbers_only ? dashboard->metric : dashboard->sort;
    int count = 0;
    for (enum beo_column_id id = 0; id < BEO_COLUMN_COUNT; id++)
        if (id == current ||
            (dashboard->column_known[id] && !(numbers_only && beo_columns[id].text)))
            columns[count++] = id;
    return count;
}

void beo_keys_open(struct beo_dashboard *dashboard, enum beo_dialog dialog)
{
    if (dialog == BEO_DIALOG_FILE && !dashboard->marks.count) {
        beo_fail(&dashboard->message, "Mark nodes first: Space marks one, and a marks all shown.");
        return;
    }
    if (dialog == BEO_DIALOG_FILTER && dashboard->view > BEO_VIEW_MAP)
        dashboard->view = BEO_VIEW_TABLE;
    dashboard->dialog = dialog;
    dashboard->dialog_scroll = (struct beo_scroll){0};
    dashboard->replace_confirmed = false;
    snprintf(dashboard->typed, sizeof dashboard->typed, "%s",
             dialog == BEO_DIALOG_FILTER ? dashboard->filter : "");
    if (dialog != BEO_DIALOG_SORT && dialog != BEO_DIALOG_METRIC)
        return;
    enum beo_column_id columns[BEO_COLUMN_COUNT];
    beo_keys_menu(dashboard, dialog == BEO_DIALOG_METRIC, columns);
    while (columns[dashboard->dialog_scroll.cursor] !=
           (dialog == BEO_DIALOG_METRIC ? dashboard->metric : dashboard->sort))
        dashboard->dialog_scroll.cursor++;
}

static void press_in_box(struct beo_dashboard *dashboard, int key)
{
    if (beo_keys_scroll(&dashboard->dialog_scroll, key))
        return;
    enum beo_dialog dialog = dashboard->dialog;
    dashboard->dialog = BEO_DIALOG_NONE;
    if (dialog == BEO_DIALOG_HELP || key != BEO_KEY_ENTER)
        return;
    enum beo_column_id columns[BEO_COLUMN_COUNT];
    int count = beo_keys_menu(dashboard, dialog == BEO_DIALOG_METRIC, columns);
    enum beo_column_id column = columns[beo_clamp(dashboard->dialog_scroll.cursor, 0, count - 1)];
    if (dialog == BEO_DIALOG_METRIC)
        dashboard->metric = column;
    else
        beo_keys_sort(dashboard, column);
}

static void edit(struct beo_dashboard *dashboard, int key)
{
    char *typed = dashboard->typed;
    size_t length = strlen(typed);
    if (key == BEO_KEY_BACKSPACE) {
        while (length && (typed[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == BEO_CONTROL('U') || key == BEO_CONTROL('W') || key == BEO_KEY_ESCAPE) {
        length = 0;
    } else if (key >= ' ' && key <= 0xff && length + 1 < sizeof dashboard->typed) {
        typed[length++] = (char)key;
    }
    typed[length] = '\0';
    dashboard->replace_confirmed = false;
}

static void apply_filter(struct beo_dashboard *dashboard)
{
    char copy[sizeof dashboard->typed];
    memcpy(copy, dashboard->typed, sizeof copy);
    const char *filter = beo_text_trim(copy);
    if (strcmp(filter, dashboard->filter) == 0)
        return;
    memcpy(dashboard->filter, filter, strlen(filter) + 1);
    dashboard->scrolls[BEO_VIEW_TABLE].cursor = 0;
    beo_dashboard_arrange(dashboard);
}

enum beo_errand beo_keys_dialog(struct beo_dashboard *dashboard, int key, int64_t now)
{
    enum beo_dialog dialog = dashboard->dialog;
    if (dialog < BEO_DIALOG_FILTER) {
        press_in_box(dashboard, key);
        return BEO_ERRAND_NOTHING;
    }
    if (key != BEO_KEY_ENTER)
        edit(dashboard, key);
    else if (dialog == BEO_DIALOG_FILE)
        return BEO_ERRAND_WRITE;
    else if (dialog == BEO_DIALOG_TIME && *dashboard->typed &&
             beo_moment_parse(dashboard->typed, now, &dashboard->at, &dashboard->message) < 0)
        return BEO_ERRAND_NOTHING;
    if (dialog == BEO_DIALOG_FILTER)
        apply_filter(dashboard);
    if (key == BEO_KEY_ENTER || key == BEO_KEY_ESCAPE)
        dashboard->dialog = BEO_DIALOG_NONE;
    return BEO_ERRAND_NOTHING;
}
