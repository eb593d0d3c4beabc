# shellcheck shell=bash
# conda_prefix PACKAGE PATH - installs it on the head.
conda_prefix() {
    command -v micromamba >/dev/null || skip 'needs micromamba'
    micromamba create -q -y -p "$WORK/conda" --relocate-prefix "$2" -c conda-forge "$1"
    tar -cf - -C "$WORK/conda" . | on head "mkdir -p $2 && tar -xf - -C $2"
    rm -rf "$WORK/conda"
}
