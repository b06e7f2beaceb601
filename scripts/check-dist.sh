#!/usr/bin/env bash
# Packs a release, and uses it as someone without the checkout would: examples/demo runs with both CLIs, with the
# provider from its zip and the sandbox from its archive.
# Argument: the folder that holds the built programs.
set -euo pipefail

binaries=${1:?Usage: check-dist.sh BIN_DIR}
# shellcheck source=scripts/hermetic.sh
. "$(dirname "$0")/hermetic.sh"

DIST=$work/dist GPG_FINGERPRINT='' "$root/scripts/dist.sh" "$binaries"
cd "$work/dist"
shasum -a 256 --check ./*_SHA256SUMS ./*_checksums.txt
cp ./*.zip "$mirror"
tar -xzf kubepool-sandbox_*.tar.gz -C "$work"

# Each call is a new sandbox process, and the folder carries its world from one to the next.
sandbox() { "$work/kubepool-sandbox" --dir world "$@"; }
run() { sandbox run -- "$cli" "$@" > log 2>&1 || fail "$* failed"; }
fail() { cat log >&2; echo "$cli: $1." >&2; exit 1; }

for cli in terraform tofu; do
  mkdir "$work/$cli"
  cd "$work/$cli"
  cp "$root/examples/demo/main.tf" .
  run init
  for version in 1.33 1.34; do
    run apply -auto-approve -var cluster_version=$version
    run plan -detailed-exitcode -var cluster_version=$version
    sandbox show > log
    grep -qF $version log || fail "nothing in the sandbox runs $version"
  done
  run destroy -auto-approve -var cluster_version=1.34
  sandbox show > log
  ! grep -q prod log || fail "the cluster outlived destroy"
  echo "$cli: installed from the zip, created, upgraded, planned nothing more, and destroyed."
done
