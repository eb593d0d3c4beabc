/* kit.h - libbeo-bridge for a cluster where nothing is installed: a folder with its two headers
 * and one object file, which holds libsodium too and suits any MPI. */
#ifndef BEO_PROVISION_ACROSS_KIT_H
#define BEO_PROVISION_ACROSS_KIT_H

#include "common/error.h"
#include "common/list.h"

/* Whether the source file, or a header beside it, includes beo-bridge.h. */
bool beo_bridge_is_used(const char *source);

/* Sets *folder to NULL if the source does not use the library, and otherwise to the kit, on this
 * machine, for a host whose `uname -m` is arch. The caller frees it. */
int beo_bridge_kit(const char *source, const char *arch, char **folder, struct beo_error *err);

/* Adds the compiler's arguments, to follow the source, for a kit whose files are in that folder. */
void beo_bridge_kit_flags(const char *folder, struct beo_list *argv);

#endif
