#!/bin/sh
# embed.sh SRCDIR FILE... - print the C table of templates that common/template.c searches.
set -eu
cd "$1"
shift
echo '#include "common/template.h"'
echo 'const struct beo_template beo_templates[] = {'
for file; do
    printf '{"%s", ""\n' "${file#templates/}"
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo '},'
done
echo '{0, 0}};'
