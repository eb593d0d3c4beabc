#!/bin/bash
# beo copy beside scp, clush and rsync. On capped links the payloads are small, to keep the script
# short; that counts against beo, whose logins take the same time whatever the size.
. "$(dirname "$0")/lib.sh"

large_mb=100 clush_mb=2 prefix_mb=4 small_files=10000
if $quick; then
    large_mb=20 clush_mb=1 prefix_mb=2 small_files=2000
fi

lab_up 32 --packages head=clustershell,rsync --packages nodes=rsync

# What copy needs of a bootstrap: an agent on each node, and an inventory that says where.
on head 'mkdir -p /var/lib/beo/default /src/beo && cp /opt/beo/libexec/beo/beo-agent-$(dpkg --print-architecture) /src/beo/beo-agent
    beo copy -w "n[1-32]" /src/beo /opt/ >/dev/null
    beo nodes --expand "n[1-32]" |
        jq -Rn "{version: 1, nodes: [inputs | {name: ., host: ., home: \"/opt/beo\"}]}" \
            >/var/lib/beo/default/inventory.json'

# make_tree FOLDER FILES BYTES - adds files of random bytes, a hundred to a folder.
make_tree() {
    on head "for ((i = 0; i < $2 / 100; i++)); do
        mkdir -p $1/\$i && head -c $(($3 * 100)) /dev/urandom | split -b $3 - $1/\$i/
    done"
}

# arrived NAME NODE - proves that the node got it all, and moves every copy out of the way.
# Deleting them would slow the next tool down, as ext4 avoids inodes that were just freed.
arrived() {
    assert diff -r "$(lab root head)/src/$1" "$(lab root "n$2")/dest/$1"
    on head "beo exec -w 'n[1-$2]' 'mv /dest/$1 \$(mktemp -d)'"
}

on head 'beo exec -w "n[1-32]" mkdir /dest'
make_tree /src/many "$small_files" 2000
ours=$(seconds_on head 1 'beo copy -w "n[1-16]" /src/many /dest/')
arrived many 16
theirs=$(seconds_on head 1 'seq -f n%g 16 | xargs -P 16 -I NODE rsync -a /src/many NODE:/dest/')
arrived many 16
row "$small_files files of 2 KB to 16 nodes" s "$ours" 'parallel rsync' "$theirs" 2

lab cap all 50mbit
on head "head -c ${large_mb}M /dev/urandom >/src/large; head -c ${clush_mb}M /src/large >/src/part"
ours=$(seconds_on head 1 'beo copy -w "n[1-32]" /src/large /dest/')
arrived large 32
theirs=$(seconds_on head 1 'scp /src/large n1:/dest/')
arrived large 1
row "$large_mb MB to 32 nodes at 50 Mbit/s" s "$ours" 'one scp to one node' "$theirs" 0.833

theirs=$(seconds_on head 1 'clush -S -w "n[1-32]" -c /src/part --dest /dest/')
arrived part 32
row "the same, in MB a second to each node (clush sends $clush_mb MB)" MB/s \
    "$(awk "BEGIN { print $large_mb / $ours }")" 'clush -c' \
    "$(awk "BEGIN { print $clush_mb / $theirs }")" 25

# Like an MPI prefix: a few libraries hold most of the bytes, and headers most of the files.
make_tree /src/prefix/include $((prefix_mb * 50)) 4000
on head "mkdir /src/prefix/lib && cd /src/prefix/lib
    head -c $((prefix_mb * 800))k /dev/urandom | split -b 400k - lib
    for library in lib*; do ln -s \$library \$library.so; done"
ours=$(seconds_on head 1 'beo copy -w "n[1-32]" /src/prefix /dest/')
arrived prefix 32
theirs=$(seconds_on head 1 'tar -cf - -C /src prefix | clush -S -w "n[1-32]" tar -xf - -C /dest')
arrived prefix 32
row "a prefix, scaled down to $prefix_mb MB, to 32 nodes at 50 Mbit/s" s "$ours" \
    'clush with tar' "$theirs" 10
