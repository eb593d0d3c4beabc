# shellcheck shell=bash
# table.sh - the Markdown table that benchmarks end with.

# format_row WORK UNIT BEO PEER_NAME PEER TARGET - PEER_NAME may be empty.
format_row() {
    awk '
        function figure(x) { return sprintf(x >= 100 ? "%.0f" : "%.3g", x) }
        function amount(x) {
            if (unit == "s" && x < 1) return figure(x * 1000) " ms"
            return figure(x) (unit ~ /^(%|x?$)/ ? "" : " ") unit
        }
        BEGIN {
            work = ARGV[1]; unit = ARGV[2]; beo = ARGV[3] + 0
            name = ARGV[4]; peer = ARGV[5] + 0; target = ARGV[6]
            gsub(/\|/, "\\|", work)
            more = unit ~ /\/s$/
            if (name != "") {
                above = more ? beo : peer; below = more ? peer : beo
                against = name ": " amount(peer)
                ratio = below > 0 ? figure(above / below) "x" : "-"
                met = above >= below * target
                wanted = target "x"
            } else {
                against = ratio = "-"
                met = more ? beo >= target + 0 : beo <= target + 0
                wanted = (more ? "at least " : "at most ") amount(target + 0)
            }
            wanted = target == "" ? "-" : wanted (met ? ", met" : ", MISSED")
            printf "| %s | %s | %s | %s | %s |\n", work, amount(beo), against, ratio, wanted
        }' "$1" "$2" "$3" "$4" "$5" "${6:-}"
}

print_table() {
    [[ -s $1 ]] || return 0
    printf '\n%s\n%s\n' '| work | beo | peer | ratio | target |' '|---|--:|--:|--:|---|'
    cat "$1"
}
