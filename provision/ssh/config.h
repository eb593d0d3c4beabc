/* config.h - ssh_config, read once and asked about each host. Starting `ssh -G` for a host costs
 * more than logging in to it, so that is left for what only ssh can decide, such as Match exec. */
#ifndef BEO_PROVISION_SSH_CONFIG_H
#define BEO_PROVISION_SSH_CONFIG_H

#include "provision/ssh/ssh.h"

/* The keywords that beo follows. */
enum beo_ssh_setting {
    BEO_SSH_ADDRESS_FAMILY,
    BEO_SSH_BATCH_MODE,
    BEO_SSH_CANONICALIZE_HOSTNAME,
    BEO_SSH_CERTIFICATE_FILE,
    BEO_SSH_CONNECT_TIMEOUT,
    BEO_SSH_GLOBAL_KNOWN_HOSTS_FILE,
    BEO_SSH_HASH_KNOWN_HOSTS,
    BEO_SSH_HOST_KEY_ALIAS,
    BEO_SSH_HOSTNAME,
    BEO_SSH_IDENTITIES_ONLY,
    BEO_SSH_IDENTITY_AGENT,
    BEO_SSH_IDENTITY_FILE,
    BEO_SSH_PASSWORD_AUTHENTICATION,
    BEO_SSH_PORT,
    BEO_SSH_PROXY_COMMAND,
    BEO_SSH_PROXY_JUMP,
    BEO_SSH_PUBKEY_AUTHENTICATION,
    BEO_SSH_REVOKED_HOST_KEYS,
    BEO_SSH_STRICT_HOST_KEY_CHECKING,
    BEO_SSH_USER,
    BEO_SSH_USER_KNOWN_HOSTS_FILE,
    BEO_SSH_SETTING_COUNT,
};

/* What applies to one host. Set account, name and any settings that override the files. */
struct beo_ssh_settings {
    const struct beo_ssh_account *account;
    const char *name;
    struct beo_list values[BEO_SSH_SETTING_COUNT];
};

struct beo_ssh_config;

/* Reads path or, if it is NULL, the account's file and then the system's. */
struct beo_ssh_config *beo_ssh_config_load(const struct beo_ssh_account *account, const char *path,
                                           struct beo_error *err);
/* The same for text in memory, such as the output of `ssh -G`; path is for messages. */
struct beo_ssh_config *beo_ssh_config_parse(const struct beo_ssh_account *account, const char *text,
                                            const char *path, struct beo_error *err);
/* Accepts NULL. */
void beo_ssh_config_destroy(struct beo_ssh_config *config);

/* Fills in what is still unset. Returns false if only ssh itself can tell the answer. */
bool beo_ssh_config_apply(const struct beo_ssh_config *config, struct beo_ssh_settings *settings);

/* The first word of a setting; fallback if it is unset or "none". */
const char *beo_ssh_setting(const struct beo_ssh_settings *settings, enum beo_ssh_setting which,
                            const char *fallback);
/* Whether it is yes or no, in any spelling; fallback if it is neither. */
bool beo_ssh_setting_on(const struct beo_ssh_settings *settings, enum beo_ssh_setting which,
                        bool fallback);
/* Replaces tokens such as %h and, in a path, ~ and ${VARIABLE}. The caller frees the result. */
char *beo_ssh_expand(const struct beo_ssh_settings *settings, const char *text, bool is_path);
/* Adds the expanded paths of a setting or, if it is unset, of the blank-separated defaults. */
void beo_ssh_setting_paths(const struct beo_ssh_settings *settings, enum beo_ssh_setting which,
                           const char *defaults, struct beo_list *paths);
/* Leaves every setting unset. */
void beo_ssh_settings_free(struct beo_ssh_settings *settings);

#endif
