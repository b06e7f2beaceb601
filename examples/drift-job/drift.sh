#!/usr/bin/env bash
# Plans, and prints a Markdown report. Exits with 2 on drift or a failed check, and with 1 if the plan fails.
# A failed check alone does not change the plan's exit code, so the JSON plan is read for those.
set -euo pipefail

cli=${TF_CLI:-terraform}
plan=$(mktemp)
trap 'rm -f "$plan" "$plan.json"' EXIT

status=0
"$cli" plan -input=false -lock=false -no-color -detailed-exitcode -out="$plan" >&2 || status=$?
[ "$status" -eq 0 ] || [ "$status" -eq 2 ] || exit 1
"$cli" show -json "$plan" > "$plan.json"

jq -r '
  "| Cluster | Pool | Version | Control plane | Minors behind | Status |",
  "|---|---|---|---|---|---|",
  (.prior_state.values.root_module | .. | objects | select(.mode? == "data" and .type? == "kubepool_skew")
    | .name as $cluster | .values.pools[]
    | "| \($cluster) | \(.name) | \(.version) | \(.control_plane) | \(.minors_behind) of \(.minors_allowed) | \(.status) |"),
  "",
  (.resource_changes[]? | select(.mode == "managed" and .change.actions != ["no-op"])
    | "- Drift: `\(.address)` would \(.change.actions | join(" and "))."),
  (.resource_changes[]? | select(.mode == "data" and (.type | startswith("kubepool_")))
    | "- Not checked: `\(.address)` is read only once its cluster has no change pending."),
  (.checks[]?.instances[]? | select(.status == "fail") | .problems[] | "- Failed check: \(.message)")
' "$plan.json"

jq -e 'all(.checks[]?; .status != "fail" and .status != "error")' "$plan.json" > /dev/null || status=2
exit "$status"
