# shellcheck shell=bash
# Sourced by scripts that run a CLI. It makes the scratch folder $work, and leaves the CLIs no source of providers
# but the folder $mirror, and no way off this machine.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
platform=$("$root/scripts/platform.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

address=terraform.local/kubepool/kubepool
mirror=$work/mirror/$address
mkdir -p "$mirror"
printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$work/mirror" > "$work/cli.tfrc"

# Nothing listens on this proxy. The sandbox exempts itself from it.
export HTTP_PROXY=http://127.0.0.1:1 HTTPS_PROXY=http://127.0.0.1:1
export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE=$work/cli.tfrc TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color
unset TF_PLUGIN_CACHE_DIR TF_REATTACH_PROVIDERS TF_DATA_DIR

# Puts the provider that was built in the given folder into the mirror.
mirror_provider() {
  local program
  program=$(cd "$1" && pwd)/terraform-provider-kubepool
  [ -x "$program" ] || { echo "$program is not built." >&2; exit 1; }
  mkdir -p "$mirror/0.0.1/$platform"
  ln -s "$program" "$mirror/0.0.1/$platform/terraform-provider-kubepool_v0.0.1"
}

# Prints the block that tells a module where kubepool comes from, or another provider given by name and address.
required_providers() {
  printf 'terraform {\n  required_providers {\n    %s = { source = "%s" }\n  }\n}\n' "${1:-kubepool}" "${2:-$address}"
}
