#!/usr/bin/env bash
# Adds one platform to the release set in dist/, or in $DIST. The sums cover every platform packed there so far, and
# are signed when GPG_FINGERPRINT names a key.
# Arguments: the folder that holds the built programs, and their platform if it is not this machine's.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
binaries=${1:?Usage: dist.sh BIN_DIR [OS_ARCH]}
platform=${2:-$("$root/scripts/platform.sh")}
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml")
provider=terraform-provider-kubepool sandbox=kubepool-sandbox exe=''
if [[ ! $platform =~ ^[a-z]+_[a-z0-9]+$ ]]; then
  echo "$platform is not a platform such as linux_amd64." >&2
  exit 2
fi
[[ $platform != windows_* ]] || exe=.exe

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -m 755 "$binaries/$provider$exe" "$work/${provider}_v$version$exe"
install -m 755 "$binaries/$sandbox$exe" "$work"
install -m 644 "$root/LICENSE" "$work"

mkdir -p "${DIST:=$root/dist}"
cd "$DIST"
release=${provider}_$version

# zip would add to an old archive, and an old signature would not match the new sums.
rm -f "${release}_$platform.zip" "${release}_SHA256SUMS.sig"
zip -qjX "${release}_$platform.zip" "$work/${provider}_v$version$exe" "$work/LICENSE"
cp "$root/terraform-registry-manifest.json" "${release}_manifest.json"
tar -czf "${sandbox}_${version}_$platform.tar.gz" -C "$work" "$sandbox$exe" LICENSE

# The sandbox has sums of its own, because the CLIs copy the provider's into users' lock files.
shasum -a 256 "${release}"_*.zip "${release}_manifest.json" > "${release}_SHA256SUMS"
shasum -a 256 "${sandbox}_$version"_*.tar.gz > "${sandbox}_${version}_checksums.txt"
if [ -n "${GPG_FINGERPRINT:-}" ]; then
  gpg --batch --no-armor --local-user "$GPG_FINGERPRINT" --detach-sign "${release}_SHA256SUMS"
fi
echo "Packed $version for $platform into $PWD"
