#include "provision/placement/hostfile.h"
#include "common/nodeset.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = beo_strndup((const char *)data, size);
    struct beo_hostfile file = {0};
    if (!strchr(text, '^') && beo_hostfile_parse(text, "f", &file, NULL) == 0)
        for (size_t i = 0; i < file.names.count; i++)
            REQUIRE(beo_node_name_valid(file.names.items[i]) && file.hosts[i].slots >= 0);
    beo_hostfile_free(&file);
    free(text);
    return 0;
}
