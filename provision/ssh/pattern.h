/* pattern.h - OpenSSH's patterns: * and ? are wild, and brackets are plain text. */
#ifndef BEO_PROVISION_SSH_PATTERN_H
#define BEO_PROVISION_SSH_PATTERN_H

#include <stdbool.h>

/* Whether text matches one of the comma-separated patterns, and none that starts with '!'. */
bool beo_ssh_patterns_match(const char *patterns, const char *text);

/* Lowers ASCII letters in place, and returns text. */
char *beo_ssh_lower(char *text);

#endif
