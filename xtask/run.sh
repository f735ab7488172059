#!/usr/bin/env bash
# Tests and measures this machine's GPUs. Usage: run.sh [REPORT]. It needs no Rust and no network.
set -uo pipefail

here=$(dirname "$(readlink -f "$0")")
report=${1:-offload-report.txt}
read -ra backends < "$here/backends" || exit 2
: > "$report" || exit 2

# Each back end gets an equal share of what is left, so that one that hangs cannot starve the rest.
readonly total_seconds=460
summary=()
failures=0

# step NAME SECONDS COMMAND...
step() {
    local name=$1 limit=$2 start=$SECONDS verdict
    shift 2
    printf '\n== %s\n' "$name" >> "$report"
    timeout --kill-after=2 "$((limit > 0 ? limit : 1))" "$@" >> "$report" 2>&1
    case $? in
        0) verdict="passed   " ;;
        124 | 137) verdict="TIMED OUT" ;;
        *) verdict="FAILED   " ;;
    esac
    [[ $verdict == passed* ]] || failures=$((failures + 1))
    summary+=("$verdict $name ($((SECONDS - start)) s)")
    echo "${summary[-1]}" >&2
}

{
    uname -srm
    timeout 5 nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader
} >> "$report" 2> /dev/null

left=${#backends[@]}
for backend in "${backends[@]}"; do
    share=$(((total_seconds - SECONDS) / left))
    end=$((SECONDS + share))
    left=$((left - 1))
    for example in "$here"/examples/*; do
        step "$backend: ${example##*/}" $((share / 10)) env OFFLOAD_DEVICE="$backend" "$example"
    done
    if [[ $backend =~ ^(cuda|host|vulkan)$ ]]; then
        step "$backend: benchmarks" $((share / 3)) "$here/benchmarks" "$backend"
        step "$backend: kernels" $((share / 4)) "$here/benchmarks" kernels --backend "$backend"
    fi
    step "$backend: conformance" $((end - SECONDS)) "$here/conformance" "$backend"
done

{
    printf '\n== summary\n'
    printf '%s\n' "${summary[@]}"
} >> "$report"
echo "the report is $report" >&2
exit $((failures > 0))
