# shellcheck shell=bash
# shellcheck disable=SC2154 # the parts of lab share its variables
# images.sh - the cache that all labs share: a bare root of this machine's
# release, layers of packages over it, and each host's name and keys.
#
# An image is an overlay's list of lower folders, top first, relative to $cache.

# shellcheck source=/dev/null
read -r distribution codename < <(. /etc/os-release && echo "$ID $VERSION_CODENAME")
cache_top=${BEO_LAB_CACHE:-/var/cache/beo-lab}
cache=$cache_top/1-$codename

# cached NAME BUILDER ARG... - makes $cache/NAME, once, by BUILDER FOLDER ARG...
cached() {
    local name=$1 builder=$2
    shift 2
    [[ -d $cache/$name ]] && return
    mkdir -p "$cache"
    (
        flock 9
        [[ -d $cache/$name ]] && exit
        scratch=$cache/$name.new
        rm -rf --one-file-system "$scratch"
        trap '(($? == 0)) || tail -n 20 "$scratch.log" >&2' EXIT
        "$builder" "$scratch" "$@" 3>&2 </dev/null >"$scratch.log" 2>&1 9>&-
        mv "$scratch" "$cache/$name"
        rm "$scratch.log"
    ) 9>"$cache/$name.lock"
}

# The lines of a sources.list for the distribution's own archives, on the
# mirrors that this machine uses.
machine_sources() {
    local uri release component
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
        "Origin: ${distribution^}" 'Identifier: Packages' |
        while read -r uri release component; do
            [[ $release =~ ^($codename|stable|oldstable)(-updates|-security)?$ ]] || continue
            [[ $component == main || $component == universe ]] || continue
            [[ $uri != mirror+file:* ]] || uri=$(grep -om1 '^https\?://[^[:space:]]*' "$(realpath -sm "${uri#*:}")")
            [[ $uri != http* ]] || echo "deb ${uri%/} $release $component"
        done | sort -u
}

machine_proxy() {
    local proxy=${http_proxy:-}
    eval "$(apt-config shell proxy Acquire::http::Proxy)"
    [[ $proxy != http* ]] || echo "$proxy"
}

build_bare() {
    local root=$1 release=$2 sources packages=openssh-server,mount
    echo "lab: making a bare $release root (once)" >&3
    [[ -n $(machine_sources) ]] || apt-get update
    sources=$(machine_sources)
    [[ -n $sources ]] || die "apt has no Debian or Ubuntu archive among its sources"
    [[ $release == "$codename" ]] || sources=$(sed -E "s/ ($codename|stable|oldstable)/ $release/" <<<"$sources")
    [[ $sources != *https:* ]] || packages+=,ca-certificates
    http_proxy=$(machine_proxy) mmdebstrap --mode=root --variant=apt --include="$packages" \
        --dpkgopt=force-unsafe-io "$release" "$root" - <<<"$sources"
    rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/dpkg/dpkg.cfg.d/99mmdebstrap" "$root/etc/resolv.conf"
    : >"$root/etc/resolv.conf"
    # Like cloned disks, all hosts share these two.
    tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
    ssh-keygen -q -t rsa -b 2048 -N '' -C '' -f "$root/etc/ssh/ssh_host_rsa_key"
}

build_layer() {
    local layer=$1 below=$2
    shift 2
    echo "lab: making a layer with ${*:1:6}${7:+ and more} (once)" >&3
    rm -rf "$layer.work"
    mkdir -p "$layer" "$layer.work"/{work,root} "$cache/apt/archives/partial"
    cd "$cache" || return
    http_proxy=$(machine_proxy) flock apt/lock unshare --mount --pid --fork --kill-child \
        "$here/install-layer" "$below" "$layer" "$@"
    rm -rf "$layer.work"
}

# add_layer VARIABLE PACKAGE... - puts a layer on the image in VARIABLE.
add_layer() {
    local -n layered=$1
    shift
    (($#)) || return 0
    local sum
    sum=$(cksum <<<"$layered $*")
    cached "layer-${sum% *}" build_layer "$layered" "$@"
    layered=layer-${sum% *}:$layered
}

build_identity() {
    local etc=$1/etc host=$2 type
    mkdir -p "$etc/ssh"
    echo "$host" >"$etc/hostname"
    printf '127.0.0.1\tlocalhost\n127.0.1.1\t%s\n::1\tlocalhost ip6-localhost ip6-loopback\n' "$host" >"$etc/hosts"
    for type in ed25519 ecdsa; do
        ssh-keygen -q -t "$type" -N '' -C '' -f "$etc/ssh/ssh_host_${type}_key"
    done
}
