#!/usr/bin/env bash
# Runs `make testacc` with `kubepool-sandbox serve` in place of the accounts: the smoke journey on every back end, also
# when things go wrong, and then the suite. No run may leave a cluster behind, or an id or a secret in its report.
# Arguments: the folder that holds the built programs, and then any flags for the suite.
set -euo pipefail

binaries=${1:?Usage: check-testacc.sh BIN_DIR [TEST_FLAG...]}
shift
# shellcheck source=scripts/hermetic.sh
. "$(dirname "$0")/hermetic.sh"
unset TF_ACC CLI MAKEFLAGS "${!KUBEPOOL_ACC_@}"

# Its environment replaces the developer's credentials for every cloud, and switches the metadata services off.
"$binaries/kubepool-sandbox" serve --sign-in aws --sign-in google --operation-ms 0 > "$work/environment" &
server=$! journey='' rehearsal=''
trap '[ -z "$journey$rehearsal" ] || kill -TERM $journey $rehearsal || true; kill -INT $server; wait $server; rm -rf "$work"' EXIT
until grep -q no_proxy "$work/environment"; do
  kill -0 $server
  sleep 0.1
done
# shellcheck source=/dev/null
. "$work/environment"

aks='aks {
  resource_group_name = "private-group"
  location            = "westeurope"
}'
aks_machines='Standard_D4s_v5 Standard_D8s_v5' aks_versions='1.32.7 1.33.7 1.34.7'
eks='eks {
  role_arn   = "arn:aws:iam::111122223333:role/private-role"
  subnet_ids = ["subnet-a", "subnet-b"]
}'
gke='gke { location = "us-central1" }'
rosa='rosa {
  region             = "us-east-1"
  aws_account_id     = "111122223333"
  creator_arn        = "arn:aws:iam::111122223333:user/ci"
  subnet_ids         = ["subnet-a", "subnet-b"]
  availability_zones = ["us-east-1a"]

  upgrade_acknowledgements_for = ["4.23"]

  sts {
    role_arn             = "arn:aws:iam::111122223333:role/installer"
    support_role_arn     = "arn:aws:iam::111122223333:role/support"
    worker_role_arn      = "arn:aws:iam::111122223333:role/worker"
    operator_role_prefix = "acc"
  }
}'
export KUBEPOOL_ACC_EKS_POOL='node_role_arn = "arn:aws:iam::111122223333:role/private-node-role"'
private=("$ARM_SUBSCRIPTION_ID" "$ARM_TENANT_ID" "$ARM_CLIENT_ID" "$ARM_CLIENT_SECRET" "$AWS_ACCESS_KEY_ID"
  "$GOOGLE_PROJECT" 111122223333 arn:aws private- subnet-a 127.0.0.1)

log=$work/log report=$work/report.md

sandbox() { "$binaries/kubepool-sandbox" "$@"; }

fail() {
  cat "$log" >&2
  echo "$1" >&2
  exit 1
}

has() { grep -qF -- "$2" "$1" || fail "$(cat "$1")"$'\n'"The $(basename "$1") lacks: $2"; }

is_empty() { [ "$(sandbox show)" = "[]" ]; }

nothing_is_left() { is_empty || fail "These are left behind: $(sandbox show)"; }

has_a_cluster() { ! is_empty; }

# Waits up to a minute for a command to succeed.
await() {
  for _ in $(seq 600); do
    "$@" && return
    sleep 0.1
  done
  fail "This never held: $*"
}

# Starts the journey for a cluster's block, as a job with a process group of its own, like a terminal's.
start_journey() {
  : > "$log"
  set -m
  KUBEPOOL_ACC_CLUSTER=$1 TF_ACC=1 make -C "$root" testacc ${KUBEPOOL_ACC_VERSIONS:+TEST_FLAGS=smoke} < /dev/null >> "$log" 2>&1 &
  journey=$!
  set +m
}

# Moves the report that the log names to $report, and checks it.
take_report() {
  has "$log" "The report is in "
  mv "$(sed -n 's/^The report is in //p' "$log")" "$report"
  for value in "${private[@]}"; do
    ! grep -iF -- "$value" "$report" || fail "The report gives away $value."
  done
}

journey_ends() {
  local outcome=well
  wait "$journey" || outcome=badly
  journey=
  [ $outcome = "$1" ] || fail "The journey ended $outcome."
  take_report
}

# Takes a block, and how many beliefs have to hold.
journey_passes() {
  start_journey "$1"
  journey_ends well
  passed_with "$2"
  nothing_is_left
}

passed_with() {
  has "$report" "| Destroy | passed |"
  [ "$(grep -cF "| held |" "$report")" = "$1" ] || fail "$(cat "$report")"$'\n'"$1 beliefs should have held."
}

# Starts a journey, and waits until it is in the middle of its cluster's create.
start_and_hold() {
  sandbox conditions --operation-ms 3600000 > /dev/null
  start_journey "$1"
  await has_a_cluster
}

cleans_up_after_the_signal() {
  await grep -q "Deleting the cluster" "$log"
  sandbox conditions --operation-ms 0 > /dev/null
  sandbox finish > /dev/null
  journey_ends badly
  has "$report" "The run was interrupted."
}

echo "Without TF_ACC, it only says what it would create"
status=0
KUBEPOOL_ACC_CLUSTER=$aks make -C "$root" testacc > "$log" 2>&1 || status=$?
[ $status = 2 ] || fail "It exited with $status."
has "$log" "a default pool of 1 x Standard_D2s_v5"
nothing_is_left

echo "The journey on each back end"
# Cluster API has a server of its own, and mostly waits for it, so it runs beside the others.
TF_ACC=1 make -C "$root" testacc TEST_FLAGS="--ignored rehearsal" > "$work/capi.log" 2>&1 &
rehearsal=$!
KUBEPOOL_ACC_MACHINES=$aks_machines KUBEPOOL_ACC_VERSIONS=$aks_versions journey_passes "$aks" 7
has "$report" "| Upgrade | 1.33.7 to 1.34.7 |"
has "$log" "the suite follows"
CLI=tofu journey_passes "$rosa" 4
journey_passes "$eks" 3
CLI=tofu journey_passes "$gke" 8
status=0
wait $rehearsal || status=$?
rehearsal=
mv "$work/capi.log" "$log"
[ $status = 0 ] || fail "It failed on Cluster API."
take_report
passed_with 1

echo "A belief that does not hold, and then a step that is refused"
sandbox conditions --operation-ms 0 --preflight policy-only > /dev/null
sandbox fault failed-operation --on "PUT agentPools/apps" --code "private-group/$ARM_CLIENT_SECRET" > /dev/null
start_journey "$aks"
journey_ends badly
has "$report" "only AKS can fault | did not hold |"
has "$report" "refuses a bad one | did not hold |"
has "$report" "| The pods' range can be widened | held |"
has "$report" "| Create a pool of one node | failed |"
has "$report" "| Destroy | not tried |"
# The service's error had them, so the report's silence is the redactor's work.
has "$log" "private-group/$ARM_CLIENT_SECRET"
has "$report" "[hidden]/[hidden]"
nothing_is_left

echo "Ctrl-C, which reaches the whole job"
start_and_hold "$eks"
kill -INT -- "-$journey"
cleans_up_after_the_signal
nothing_is_left

echo "SIGTERM, to make alone"
start_and_hold "$gke"
kill -TERM "$journey"
cleans_up_after_the_signal
nothing_is_left

echo "A role that may delete the cluster, but cannot read all of it"
sandbox fault forbidden --on "GET instanceGroupManagers" --times 1000 > /dev/null
start_journey "$gke"
journey_ends badly
has "$report" "instanceGroupManagers"
nothing_is_left

echo "A clean-up that is forbidden"
sandbox fault forbidden --on DELETE --times 100 > /dev/null
sandbox fault forbidden --on "POST node_pools" --times 100 > /dev/null
start_journey "$rosa"
journey_ends badly
has "$report" "The clean-up failed."
has "$log" "THE CLEAN-UP FAILED"
sandbox delete-cluster "$(sed -n 's/^  rosa delete cluster --cluster //p' "$log" | tail -1)" > /dev/null
nothing_is_left

run_suite() {
  KUBEPOOL_ACC_CLUSTER=$1 TF_ACC=1 make -C "$root" testacc TEST_FLAGS="--skip smoke ${*:2}"
  nothing_is_left
}

echo "The suite, with operations of the usual length"
sandbox conditions > /dev/null
: > "$log"
export KUBEPOOL_ACC_MACHINES=$aks_machines KUBEPOOL_ACC_VERSIONS=$aks_versions
run_suite "$aks" "$@"

export KUBEPOOL_ACC_MACHINES='m5.xlarge m5.2xlarge' KUBEPOOL_ACC_VERSIONS='4.21.7 4.22.7 4.23.7' CLI=tofu
run_suite "$rosa" "$@"
