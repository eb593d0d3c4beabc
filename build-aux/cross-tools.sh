#!/bin/bash
# cross-tools.sh FOLDER - installs the cross compilers for the agents of other architectures, unpacks
# their libsodium into FOLDER, and prints the variables for configure, one a line. Needs root.
# Unlike dpkg --add-architecture, this leaves the machine's own package lists as they are.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
declare -A triplets=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf)

for arch in "${!triplets[@]}"; do
    [[ $arch != "$(dpkg --print-architecture)" ]] || continue
    triplet=${triplets[$arch]} folder=$(realpath -m "$1/$arch")
    "$top/.ci/install" "gcc-${triplet//_/-}" "libc6-dev-$arch-cross" >&2
    apt=(apt-get -qq -o "Dir::State=$folder" -o Dir::State::status=/dev/null -o "Dir::Cache=$folder"
        -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o APT::Sandbox::User=root
        -o Acquire::Languages=none)
    mkdir -p "$folder/lists/partial"
    (cd "$folder" && { "${apt[@]}" update || true; } && "${apt[@]}" download libsodium-dev &&
        dpkg-deb -x ./*.deb .) >&2
    echo "CC_${arch^^}=$triplet-gcc -L$folder/usr/lib/$triplet"
done
