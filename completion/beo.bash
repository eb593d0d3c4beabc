# shellcheck shell=bash
# Completion of beo for bash. beo itself knows the commands, flags, nodes and groups.
_beo() {
    # Split at blanks alone: readline also splits words at @, = and :.
    local line=${COMP_LINE:0:COMP_POINT} words offers
    read -ra words <<<"${line//[\'\"]/}"
    [[ $line != *' ' ]] || words+=('')
    mapfile -t offers < <("${words[0]}" complete -- "${words[@]}" 2>/dev/null)
    # Readline replaces only its own last word, which is $2.
    local kept=$((${#words[-1]} - ${#2})) offer
    COMPREPLY=()
    for offer in "${offers[@]}"; do COMPREPLY+=("${offer:kept}"); done
}
complete -o default -F _beo beo
