#!/usr/bin/env bash
# A tour of examples/demo with real plans. `make demo` runs it inside the sandbox.
# Arguments: the CLI, and the folder that holds the built provider.
set -euo pipefail

cli=$1 binaries=$2
: "${KUBEPOOL_SANDBOX_DIR:?Run this through make demo, so that it cannot reach a real cloud.}"

# shellcheck source=scripts/hermetic.sh
. "$(dirname "$0")/hermetic.sh"
mirror_provider "$binaries"
cp "$root/examples/demo/main.tf" "$work"
cd "$work"
[ ! -t 1 ] || unset TF_CLI_ARGS

say() { printf '\n\n=== %s\n    %s\n\n' "$1" "$2"; }

# Shows a plan, applies it, and proves that nothing is left to do.
change() {
  "$cli" plan -out=plan "$@" | grep -v 'Refreshing state'
  "$cli" apply plan | grep -E 'complete'
  "$cli" plan -detailed-exitcode "$@" > /dev/null
  echo "A second plan is empty."
}

"$cli" init > /dev/null

say "1. Create" "A cluster at 1.33, a pool that follows it, and a spot pool pinned to 1.32. Skew is known already."
change

say "2. Upgrade the control plane to 1.34" "web follows in the same apply. batch gets the skew diff, and no write."
change -var cluster_version=1.34

say "3. Try 1.36" "That would leave batch four minors behind, so the plan is refused before anything moves."
if "$cli" plan -var cluster_version=1.36 -var allow_multi_minor_upgrade=true > refused 2>&1; then
  echo "That plan should have failed." >&2
  exit 1
fi
grep -A 20 'Error: .*strand pool' refused

say "4. Raise the spot price" "Azure fixes the price at creation, so the plan replaces the pool and says why."
change -var cluster_version=1.34 -var spot_price=0.08

say "5. Try a machine type that a policy forbids" "No plan can know. The trial pool is refused, so the old pool is not deleted."
"$binaries/kubepool-sandbox" refuse Standard_D16s_v5
if "$cli" apply -auto-approve -var cluster_version=1.34 -var spot_price=0.08 -var batch_machine=Standard_D16s_v5 > refused 2>&1; then
  echo "That apply should have failed." >&2
  exit 1
fi
grep -A 12 'Error: ' refused
"$cli" state show kubepool_node_pool.batch | grep -E ' (name|machine_type|status) +='
"$cli" plan -detailed-exitcode -var cluster_version=1.34 -var spot_price=0.08 > /dev/null
echo "batch still runs and is still in state: with the change taken back, the plan is empty."

say "6. Destroy" "The pools go first, and then the cluster."
"$cli" destroy -auto-approve -var cluster_version=1.34 -var spot_price=0.08 | grep -E 'Warning|complete'
