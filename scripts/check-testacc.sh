#!/usr/bin/env bash
# Runs the suite as `make testacc` does, with `kubepool-sandbox serve` in place of an Azure and a Red Hat account, and
# checks that it leaves no cluster behind.
# Arguments: the folder that holds the built programs, and then any flags for the tests.
set -euo pipefail

binaries=${1:?Usage: check-testacc.sh BIN_DIR [TEST_FLAG...]}
shift
# shellcheck source=scripts/hermetic.sh
. "$(dirname "$0")/hermetic.sh"

"$binaries/kubepool-sandbox" serve > "$work/environment" &
sandbox=$!
trap 'kill -INT $sandbox; wait $sandbox; rm -rf "$work"' EXIT
until grep -q no_proxy "$work/environment"; do
  kill -0 $sandbox
  sleep 0.1
done
# shellcheck source=/dev/null
. "$work/environment"

run_suite() {
  KUBEPOOL_ACC_CLUSTER=$(cat) TF_ACC=1 make -C "$root" testacc TEST_FLAGS="$*"
  left=$("$binaries/kubepool-sandbox" show)
  [ "$left" = "[]" ] || { echo "The suite left these behind: $left" >&2; exit 1; }
}

export KUBEPOOL_ACC_MACHINES='Standard_D4s_v5 Standard_D8s_v5' KUBEPOOL_ACC_VERSIONS='1.32.7 1.33.7 1.34.7'
run_suite "$@" << 'HCL'
aks {
  resource_group_name = "rg"
  location            = "westeurope"
}
HCL

export KUBEPOOL_ACC_MACHINES='m5.xlarge m5.2xlarge' KUBEPOOL_ACC_VERSIONS='4.21.7 4.22.7 4.23.7' CLI=tofu
run_suite "$@" << 'HCL'
rosa {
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
}
HCL
