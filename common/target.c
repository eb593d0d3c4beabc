#include "common/target.h"

#include <libgen.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

int beo_file_check_target(const char *path, struct beo_error *err)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!*path || (exists && S_ISDIR(status.st_mode)))
        return beo_fail(err, "'%s' is not a file's name", path);
    char *copy = beo_strdup(path);
    int result = access(exists ? path : dirname(copy), W_OK);
    if (result < 0)
        beo_fail_errno(err, "write %s", path);
    free(copy);
    return result;
}
