#!/bin/sh
# Runs the script that arrives on stdin in a login shell, since that is where a site sets up its
# PATH and its `module` command. What the profile prints goes to stderr; reports go to descriptor 3.
# A profile may read stdin, so the script comes on descriptor 4.
shell=$(command -v bash) || shell='sh'
exec "$shell" -l -c 'eval "$(cat <&4)"' 3>&1 4<&0 </dev/null >&2
