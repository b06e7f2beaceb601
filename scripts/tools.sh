#!/usr/bin/env bash
# Makes the named programs available. One that is on PATH is used as it is. Any other goes into .tools/bin, from the
# files that tools.lock pins for this platform, or from the Python packages that tools-NAME.lock pins.
# Nothing is downloaded without a SHA-256 sum, and nothing is unpacked or run unless it has that sum.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools
PATH=$tools/bin:$PATH
platform=$("$root/scripts/platform.sh")

# Prints what to tell a user who has to install it by hand.
describe() {
  case $1 in
    protoc) echo "protoc 3.12 or later (Debian: protobuf-compiler; Homebrew: protobuf)" ;;
    terraform) echo "Terraform 1.15 or later" ;;
    tofu) echo "OpenTofu 1.11 or later" ;;
    terraform-provider-azurerm) echo "the azurerm provider 4.74.0, as a program called $1" ;;
    terraform-provider-aws) echo "the aws provider 6.46.0, as a program called $1" ;;
    terraform-provider-google) echo "the google provider 7.33.0, as a program called $1" ;;
    terraform-provider-kubernetes) echo "the kubernetes provider 3.1.0, as a program called $1" ;;
    kube-apiserver | kube-controller-manager) echo "$1 1.34 or later, which is released for Linux only" ;;
    etcd) echo "etcd 3.4 or later (Debian: etcd-server; Homebrew: etcd)" ;;
    az | cargo-zigbuild) echo "$1, or Python 3.10 or later with venv" ;;
    zig) echo "zig 0.15" ;;
    rust-src) echo "the source of Rust's standard library (rustup component add rust-src)" ;;
    micromamba) echo "micromamba 2.9 or later" ;;
    actionlint | cargo-deny | jq | shellcheck | unzip | zip) echo "$1" ;;
    *) echo "tools.sh does not know $1." >&2; return 2 ;;
  esac
}

minor() { CHECKPOINT_DISABLE=1 "$1" version 2> /dev/null | sed -n 's/^[A-Za-z]* v1\.\([0-9]*\).*/\1/p'; }

is_usable() {
  if [ "$1" = rust-src ]; then
    [ -d "$tools/rust-src/lib/rustlib/src" ]
    return
  fi
  command -v "$1" > /dev/null || return 1
  case $1 in
    # The tests read the CLIs' output and use their recent features.
    terraform) [ -n "${ANY_VERSION:-}" ] || [ "$(minor terraform)" -ge 15 ] ;;
    tofu) [ -n "${ANY_VERSION:-}" ] || [ "$(minor tofu)" -ge 11 ] ;;
    # It checks the conda packages' sums for us, which no older one has been seen to do.
    micromamba) micromamba --version | awk -F. '{ is_new = $1 * 100 + $2 >= 209 } END { exit !is_new }' ;;
  esac
}

sha256() {
  if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Takes the tool's folder, the sum and the URL.
from_makers() {
  local file=$1/${3##*/} actual
  mkdir -p "$1"
  curl --fail --silent --show-error --location --output "$file" "$3" || return 1
  actual=$(sha256 < "$file")
  if [ "$actual" != "$2" ]; then
    echo "Refused $3: its SHA-256 sum is $actual, and scripts/tools.lock has $2." >&2
    return 1
  fi
  case $file in
    *.zip) unzip -qo "$file" -d "$1" && rm "$file" ;;
    *.tar.*) tar -xf "$file" -C "$1" && rm "$file" ;;
    *) [ "$file" = "$1/${1##*/}" ] || mv "$file" "$1/${1##*/}" ;;
  esac
}

# Takes the tool's folder and its pins. With an explicit list micromamba solves nothing, so nothing unpinned comes in.
from_conda() (
  # One that we fetched keeps its cache out of the user's home.
  [ "$(command -v micromamba)" != "$tools/bin/micromamba" ] || export MAMBA_ROOT_PREFIX=$tools/mamba
  server=$(micromamba config list --all channel_alias | sed -n 's/^channel_alias: //p')
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  awk -v server="${server%/}" 'BEGIN { print "@EXPLICIT" } { print server "/" $2 "#" $1 }' <<< "$2" > "$work/list.txt"
  micromamba create --yes --prefix "$1" --file "$work/list.txt" > "$work/log" 2>&1 && return
  cat "$work/log" >&2
  echo "A package of ${1##*/} could not be installed, or does not have its SHA-256 sum in scripts/tools.lock." >&2
  return 1
)

# Takes the tool's folder and its lock file. Only wheels, because a build from source would fetch unpinned tools.
from_python() {
  python3 -m venv "$1" &&
    "$1/bin/pip" install --quiet --no-compile --disable-pip-version-check \
      --require-hashes --no-deps --only-binary :all: --requirement "$2" >&2
}

link() {
  local program
  [ "$1" != rust-src ] || return 0
  program=$(find "$tools/$1" ! -type d \( -name "$1" -o -name "$1_v*" \) ! -path "$tools/$1/*share/*" | head -n 1)
  [ -n "$program" ] && chmod +x "$program" && mkdir -p "$tools/bin" && ln -sf "$program" "$tools/bin/$1"
}

obtain() {
  local folder=$tools/$1 wheels=$root/scripts/tools-$1.lock pins
  pins=$(awk -v name="$1" -v platform="$platform" '$1 == name && $2 == platform { print $3, $4 }' "$root/scripts/tools.lock")
  if [ ! -f "$wheels" ] && grep -qvE '^[0-9a-f]{64} .' <<< "$pins"; then
    echo "scripts/tools.lock has no SHA-256 sum for $1 on $platform, so it is not downloaded." >&2
    return 1
  fi
  if [[ $pins == *' conda-forge/'* ]]; then
    is_usable micromamba || { obtain micromamba && hash -r; } || return 1
  fi

  echo "Getting $1 into $folder" >&2
  rm -rf "$folder"
  unfinished=$folder
  if [ -f "$wheels" ]; then
    from_python "$folder" "$wheels"
  elif [[ $pins == *' conda-forge/'* ]]; then
    from_conda "$folder" "$pins"
  else
    from_makers "$folder" "${pins% *}" "${pins#* }"
  fi && link "$1" && unfinished='' && return
  rm -rf "$folder"
  return 1
}

# Half of a folder must not pass for a tool after an interruption.
unfinished=''
trap '[ -z "$unfinished" ] || rm -rf "$unfinished"' EXIT

missing=()
for name in "$@"; do
  manual=$(describe "$name")
  is_usable "$name" || obtain "$name" || missing+=("$manual")
done
if [ ${#missing[@]} -gt 0 ]; then
  printf 'Install these, put them on PATH, and try again:\n' >&2
  printf '  - %s\n' "${missing[@]}" >&2
  exit 1
fi
