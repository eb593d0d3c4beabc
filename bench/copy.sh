#!/bin/bash
# beo copy beside scp, clush and rsync. clush sends a copy to each node, so on capped links it gets
# small payloads, to keep the script short. Every time includes the logins.
. "$(dirname "$0")/lib.sh"

large_mb=100 clush_mb=3 prefix_mb=4 small_files=10000 scp_target=0.833
if $quick; then
    large_mb=20 clush_mb=1 prefix_mb=2 small_files=2000 scp_target=
fi

lab_up 32 --packages head=clustershell,rsync --packages nodes=rsync
run on head beo bootstrap --yes --mpi none 'n[1-32]'
assert_status 0
on head 'mkdir /src && beo exec -a mkdir /ours /theirs'

# make_tree FOLDER FILES BYTES - adds files of random bytes, a hundred to a folder.
make_tree() {
    on head "for ((i = 0; i < $2 / 100; i++)); do
        mkdir -p $1/\$i && head -c $(($3 * 100)) /dev/urandom | split -b $3 - $1/\$i/
    done"
}

# arrived NODE PATH - the node's copy equals the source of that name.
arrived() { assert diff -r "$(lab root head)/src/${2##*/}" "$(lab root "$1")$2"; }

lab cap all 50mbit
on head "head -c ${large_mb}M /dev/urandom >/src/large; head -c ${clush_mb}M /src/large >/src/part"
ours=$(seconds_on head 1 'beo copy -a /src/large /ours/')
arrived n32 /ours/large
on head beo exec -a rm /ours/large
theirs=$(seconds_on head 1 'scp /src/large n1:/theirs/')
row "$large_mb MB to 32 nodes at 50 Mbit/s" s "$ours" 'one scp to one node' "$theirs" "$scp_target"

theirs=$(seconds_on head 1 'clush -S -w "n[1-32]" -c /src/part --dest /theirs/')
arrived n32 /theirs/part
row "the same, as the rate to each node (clush sends only $clush_mb MB)" MB/s \
    "$(awk "BEGIN { print $large_mb / $ours }")" 'clush -c' \
    "$(awk "BEGIN { print $clush_mb / $theirs }")" 25

# Like an MPI prefix: a few libraries hold most of the bytes, and headers most of the files.
make_tree /src/prefix/include $((prefix_mb * 50)) 4000
on head "mkdir /src/prefix/lib && cd /src/prefix/lib
    head -c $((prefix_mb * 800))k /dev/urandom | split -b 400k - lib
    for library in lib*; do ln -s \$library \$library.so; done"
ours=$(seconds_on head 1 'beo copy -a /src/prefix /ours/')
theirs=$(seconds_on head 1 'tar -cf - -C /src prefix | clush -S -w "n[1-32]" tar -xf - -C /theirs')
arrived n32 /ours/prefix
arrived n32 /theirs/prefix
row "a prefix, scaled down to $prefix_mb MB, to 32 nodes at 50 Mbit/s" s "$ours" \
    'clush with tar' "$theirs" 10

# Last, since so many files are quick to delete only before they have reached the disk.
lab cap all off
make_tree /src/many "$small_files" 2000
ours=$(seconds_on head 1 'beo copy -w "n[1-16]" /src/many /ours/')
theirs=$(seconds_on head 1 'seq -f n%g 16 | xargs -P 16 -I NODE rsync -a /src/many NODE:/theirs/')
arrived n16 /ours/many
arrived n16 /theirs/many
row "$small_files files of 2 KB to 16 nodes" s "$ours" 'parallel rsync' "$theirs" 2

# The floor: what the nodes' file systems cost, with the archive already there.
on head 'tar -cf /src/many.tar -C /src many && beo copy -w "n[1-16]" /src/many.tar /floor/ 2>/dev/null'
unpack=$(seconds_on head 1 'beo exec -w "n[1-16]" tar -xpof /floor/many.tar -C /floor')
row_alone 'of which the nodes need, just to create those files with tar' s "$unpack"
verify=$(seconds_on head 1 'beo exec -w "n[1-16]" "cksum /floor/many/*/* >/dev/null"')
row_alone 'and just to read them back' s "$verify"
on head 'beo exec -w "n[1-16]" rm -r /ours/many /theirs/many /floor'
