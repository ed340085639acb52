#!/usr/bin/env bash
# Runs `diff` and `lint` for action.yml, which sets the variables. Exits 1 on a finding, else 2 on a failure.
set -euo pipefail

folder=$(mktemp -d "$RUNNER_TEMP/coco-gate.XXXXXX")
report="$folder/report.md"
status=0

fail() {
    echo "::error::$1"
    exit 2
}

# Takes the accepted values, the level that fails, and then the command with its sources.
add_report() {
    local options=(--format markdown --fail-on "$2") line code=0
    while read -r line; do
        line=${line%$'\r'}
        case "$line" in "" | "#"*) ;; *) options+=(--accept "$line") ;; esac
    done <<<"$1"
    shift 2
    "$COCO" --cli "$@" "${options[@]}" >>"$report" || code=$?
    if [ "$code" -gt 1 ]; then
        printf '\n**%s could not finish.** The log of the job says why.\n' "$1" >>"$report"
    fi
    echo >>"$report"
    if [ "$code" = 1 ]; then
        status=1
    elif [ "$code" != 0 ] && [ "$status" = 0 ]; then
        status=2
    fi
}

# The base branch's snapshot is the baseline, so that a pull request cannot pass by rewriting the file.
baseline=$COCO_CONTRACT
if [ -n "$COCO_BASE" ]; then
    git cat-file -e "$COCO_BASE^{commit}" 2>/dev/null ||
        git fetch --quiet --no-tags --depth=1 origin "$COCO_BASE" ||
        fail "The base commit could not be fetched. Check out with fetch-depth: 0."
    listed=$(git ls-tree "$COCO_BASE" -- "$COCO_CONTRACT") || fail "The contract must be a file in the repository."
    if [ -n "$listed" ]; then
        baseline="$folder/base.json"
        read -r _ _ blob _ <<<"$listed"
        git cat-file blob "$blob" >"$baseline"
    else
        printf 'The base branch has no snapshot yet, so the server is compared with the new one.\n\n' >"$report"
    fi
fi
[ -f "$baseline" ] || fail "There is no $COCO_CONTRACT. Commit one from: coco-mcp --cli snapshot SERVER --out FILE"

add_report "$COCO_ACCEPT" "$COCO_FAIL_ON" diff "$baseline" "$COCO_SERVER"
add_report "$COCO_LINT_ACCEPT" "$COCO_LINT_FAIL_ON" lint "$COCO_SERVER"

tee -a "$GITHUB_STEP_SUMMARY" <"$report"
echo "report=$report" >>"$GITHUB_OUTPUT"
exit "$status"
