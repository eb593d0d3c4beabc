#include "provision/run/linkage.h"

#include "common/text.h"

#include <elf.h>
#include <string.h>

/* The first match counts. Both kinds have a libmpi, whose number tells them apart. */
static const struct {
    const char *soname;
    const char *kind;
} mpi_libraries[] = {
    {"libmpich.so", "mpich"},    {"libmpi.so.12", "mpich"},    {"libmpi.so.0", "mpich"},
    {"libmpi.so", "openmpi"},    {"libmpichfort.so", "mpich"}, {"libmpifort.so", "mpich"},
    {"libmpi_mpifh", "openmpi"}, {"libmpi_usempi", "openmpi"},
};

/* "\tlibm.so.6 => /lib/libm.so.6 (0x7f00)", or "\tlibx.so => not found". */
void beo_linkage_parse(const char *listing, struct beo_linkage *linkage)
{
    char *copy = beo_strdup(listing);
    char *cursor = copy;
    for (char *line; (line = beo_text_next_line(&cursor));) {
        char *arrow = strstr(line, " => ");
        char *address = strrchr(line, '(');
        if (!arrow)
            continue;
        const char *path = address && address > arrow + 4 ? arrow + 4 : NULL;
        if (path) {
            address[-1] = '\0';
            beo_list_add(&linkage->paths, path);
        }
        for (size_t i = 0; !linkage->mpi_kind && i < BEO_COUNT(mpi_libraries); i++)
            if (beo_text_starts(line + strspn(line, " \t"), mpi_libraries[i].soname)) {
                linkage->mpi_kind = mpi_libraries[i].kind;
                linkage->mpi_path = beo_strdup(path);
            }
    }
    free(copy);
}

void beo_linkage_scan(const char *bytes, size_t length, const struct beo_inventory *inventory,
                      struct beo_linkage *linkage)
{
    if (length < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return;
    for (size_t i = 0; !linkage->mpi_kind && i < BEO_COUNT(mpi_libraries); i++) {
        const char *soname = mpi_libraries[i].soname;
        const char *found = memmem(bytes, length, soname, strlen(soname));
        if (found && !found[-1])
            linkage->mpi_kind = mpi_libraries[i].kind;
    }
    for (size_t i = 0; linkage->mpi_kind && i < inventory->stack_count; i++) {
        const char *prefix = inventory->stacks[i].prefix;
        if (!prefix || !*prefix)
            continue;
        char *folder = beo_format("%s%slib", prefix, strchr(prefix, 0)[-1] == '/' ? "" : "/");
        if (memmem(bytes, length, folder, strlen(folder)))
            beo_replace(&linkage->mpi_path, folder);
        free(folder);
    }
}

void beo_linkage_free(struct beo_linkage *linkage)
{
    beo_list_free(&linkage->paths);
    free(linkage->mpi_path);
}

const struct beo_stack *beo_stack_holding(const struct beo_inventory *inventory, const char *path)
{
    for (size_t i = 0; i < inventory->stack_count; i++) {
        const char *prefix = inventory->stacks[i].prefix;
        size_t length = prefix ? strlen(prefix) : 0;
        while (length && prefix[length - 1] == '/')
            length--;
        if (length && strncmp(path, prefix, length) == 0 && path[length] == '/')
            return &inventory->stacks[i];
    }
    return NULL;
}

/* A library that the loader found outside every prefix is the distribution's. */
static const struct beo_stack *stack_of_kind(const struct beo_linkage *linkage,
                                             const struct beo_inventory *inventory)
{
    const struct beo_stack *current = beo_inventory_stack(inventory, NULL);
    const struct beo_stack *best = NULL;
    for (size_t i = 0; i < inventory->stack_count; i++) {
        const struct beo_stack *stack = &inventory->stacks[i];
        if (!beo_text_equal(stack->kind, linkage->mpi_kind))
            continue;
        if (linkage->mpi_path && !stack->prefix)
            return stack;
        if (!best || stack == current)
            best = stack;
    }
    return best;
}

int beo_linkage_stack(const struct beo_linkage *linkage, const struct beo_inventory *inventory,
                      const char *wanted, const struct beo_stack **stack, struct beo_error *err)
{
    *stack = NULL;
    if (!linkage->mpi_kind)
        return 0;
    if (wanted)
        *stack = beo_inventory_stack(inventory, wanted);
    else if (!linkage->mpi_path || !(*stack = beo_stack_holding(inventory, linkage->mpi_path)))
        *stack = stack_of_kind(linkage, inventory);

    if (!*stack)
        return beo_fail(err,
                        "it is linked to %s, which the cluster lacks; rebuild it, or run beo mpi "
                        "install %s",
                        linkage->mpi_kind, linkage->mpi_kind);
    if (wanted && !beo_text_equal((*stack)->kind, linkage->mpi_kind))
        return beo_fail(err, "it is linked to %s, so %s cannot launch it; rebuild it or drop --mpi",
                        linkage->mpi_kind, wanted);
    return 0;
}
