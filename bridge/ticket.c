#include "bridge/gateway.h"

#include "common/units.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

void beo_ticket_text(const struct beo_ticket *ticket, char text[BEO_TICKET_SIZE])
{
    char key[2 * BEO_BRIDGE_KEY_BYTES + 1];
    char *door = beo_door_text(&ticket->door);
    sodium_bin2hex(key, sizeof key, ticket->key, sizeof ticket->key);
    snprintf(text, BEO_TICKET_SIZE, "%d/%.0f/%s/%s", ticket->cluster, ticket->patience_s, key,
             door);
    free(door);
}

int beo_ticket_parse(const char *text, struct beo_ticket *ticket)
{
    struct beo_list words = {0};
    int64_t cluster = 0;
    int64_t patience = 0;
    beo_list_split(&words, text, "/");
    bool valid =
        words.count == 4 &&
        beo_parse_integer(words.items[0], 0, BEO_BRIDGE_MAX_CLUSTERS - 1, &cluster, NULL) == 0 &&
        beo_parse_integer(words.items[1], 1, INT64_MAX, &patience, NULL) == 0 &&
        strlen(words.items[2]) == 2 * sizeof ticket->key &&
        sodium_hex2bin(ticket->key, sizeof ticket->key, words.items[2], 2 * sizeof ticket->key,
                       NULL, NULL, NULL) == 0 &&
        beo_door_parse(words.items[3], &ticket->door) == 0;
    ticket->cluster = (int)cluster;
    ticket->patience_s = (double)patience;
    beo_list_free(&words);
    return valid ? 0 : -1;
}
