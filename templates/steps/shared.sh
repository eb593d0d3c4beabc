# shellcheck shell=sh
# Folders that the head exports by NFS.

# export_folders LINES FOLDER...
export_folders() {
    export_lines=$1
    shift
    for folder; do
        [ -d "$folder" ] || die "$folder is to be shared, but is no folder here; create it"
    done
    folder /etc/exports.d 755
    put "/etc/exports.d/beo-$CLUSTER.exports" 644 "$export_lines"
    claim exports /etc/exports.d
    needs_reload exports "$export_lines" "export $*" || return 0
    start_service nfs-server nfs-kernel-server
    logged exports exportfs -ra
    mark_reloaded exports "$export_lines"
}

# It may run before the file has gone, so it takes that out of the way itself.
undo_exports() {
    rm -f "/etc/exports.d/beo-$CLUSTER.exports" "$OWN/exports.loaded"
    ! have exportfs || exportfs -ra
}

# What is mounted on a folder. Unlike stat, this does not hang while the head is away.
mounted_on() { awk -v folder="$1" '$2 == folder { source = $1 } END { print source }' /proc/mounts; }

# The first file under a folder that is someone's. A home that beo made holds none for as long as
# it has only the usual skeleton and beo's keys.
someones_file() {
    [ -d "$1" ] || return 0
    find "$1" -mindepth 1 -xdev ! -path "$1/lost+found" | while IFS= read -r path; do
        within=${path#/home/} owner=${path#/home/}
        owner=${owner%%/*} within=${within#"$owner"}
        case $NL$LEDGER in *"${TAB}account$TAB$owner$TAB"*)
            [ ! -d "$path" ] || continue
            ! cmp -s "$path" "/etc/skel$within" || continue
            [ "$within" != /.ssh/authorized_keys ] ||
                [ -n "$(sed '/^# BEGIN beo/,/^# END beo/d' "$path")" ] || continue
            ;;
        esac
        echo "$path"
        break
    done
}

# mount_folders HEAD FOLDER... - with these options a node boots while the head is away, and
# mounts them once it is back.
mount_folders() {
    mount_head=$1 mount_lines=''
    shift
    for folder; do
        [ "$(mounted_on "$folder")" = "$mount_head:$folder" ] || check_empty "$folder"
        mount_lines="$mount_lines$mount_head:$folder $folder nfs vers=4,bg,nofail,_netdev,nosuid,nodev 0 0$NL"
    done
    block /etc/fstab 644 "$mount_lines"
    for folder; do
        claim mount "$folder"
        [ "$(mounted_on "$folder")" != "$mount_head:$folder" ] || continue
        change "mount $folder from the head" || continue
        case $(mounted_on "$folder") in *:*) umount -l "$folder" ;; esac
        mkdir -p "$folder"
        ! has_systemd || systemctl daemon-reload
        timeout 60 mount -o fg,retry=0 "$folder" 9>&- || [ "$(mounted_on "$folder")" = "$mount_head:$folder" ] ||
            die "cannot mount $mount_head:$folder; is TCP port 2049 open on the head?"
    done
}

check_empty() {
    claim mount "$1"
    case $(mounted_on "$1") in *:*)
        recorded || die "$1 is mounted from $(mounted_on "$1") already; take it out of \"shared\""
        return 0
        ;;
    esac
    found=$(someones_file "$1")
    [ -z "$found" ] || die "$1 holds $found, which sharing would hide; move it away," \
        "or share another folder"
}

undo_mount() {
    case $(mounted_on "$1") in *:*)
        timeout 20 umount "$1" || die "$1 is in use; end the processes that use it and try again"
        ;;
    esac
}
