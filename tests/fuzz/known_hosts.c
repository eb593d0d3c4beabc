#include "provision/ssh/known_hosts.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = beo_strndup((const char *)data, size);
    struct beo_known_hosts *hosts = beo_known_hosts_parse(text, "f");
    struct beo_host_finding finding = {0};
    beo_known_hosts_check_key(hosts, "n1", "AAAA", &finding);
    beo_known_hosts_check_name(hosts, "n1", "ssh-ed25519", &finding);
    REQUIRE(finding.verdict != BEO_HOST_KNOWN || strstr(text, "AAAA"));
    struct beo_list types = {0};
    beo_known_hosts_types(hosts, "[n1]:2222", false, &types);
    beo_list_free(&types);
    beo_known_hosts_destroy(hosts);
    free(text);
    return 0;
}
