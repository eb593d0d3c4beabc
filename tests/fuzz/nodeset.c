#include "common/nodeset.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = beo_strndup((const char *)data, size);
    struct beo_names names = {0};
    struct beo_names again = {0};
    /* "^" may name any file of this machine. */
    if (!strchr(text, '^') && beo_nodeset_expand(text, NULL, &names, NULL) == 0 && names.count &&
        names.count < 5000) {
        char *folded = beo_nodeset_fold(names.items, names.count);
        REQUIRE(beo_nodeset_expand(folded, NULL, &again, NULL) == 0 && again.count == names.count);
        beo_names_subtract(&again, &names);
        REQUIRE(again.count == 0);
        free(folded);
    }
    beo_names_free(&again);
    beo_names_free(&names);
    free(text);
    return 0;
}
