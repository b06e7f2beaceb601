#!/usr/bin/env bash
# Writes the reference pages in docs/ from the provider's schema, its field tables and examples/. docs.jq has their layout.
# Arguments: the folder that holds the built provider, and --check to fail on a difference instead of writing.
set -euo pipefail

case $#:${2:-} in
  1: | 2:--check) binaries=$1 check=${2:-} ;;
  *) echo "Usage: generate-docs.sh BIN_DIR [--check]" >&2; exit 2 ;;
esac
# shellcheck source=scripts/hermetic.sh
. "$(dirname "$0")/hermetic.sh"
mirror_provider "$binaries"
folders=(resources data-sources ephemeral-resources list-resources actions functions)

"$binaries/examples/change-tables" > "$work/changes.json"

cd "$root/examples"
find provider "${folders[@]}" -type f \( -name '*.tf' -o -name '*.tfquery.hcl' -o -name '*.sh' \) | while read -r file; do
  jq --raw-input --slurp --arg file "$file" '{($file): .}' "$file"
done | jq --slurp add > "$work/examples.json"

cd "$work"
required_providers kubepool > main.tf
terraform init > /dev/null
terraform providers schema -json | jq --argjson examples "$(cat examples.json)" --argjson changes "$(cat changes.json)" \
  --from-file "$root/scripts/docs.jq" > pages.json

mkdir -p "${folders[@]/#/docs/}"
for page in $(jq --raw-output 'keys[]' pages.json); do
  jq --raw-output --arg page "$page" '.[$page]' pages.json > "docs/$page"
done

stale=''
for part in index.md "${folders[@]}"; do
  if [ -n "$check" ]; then
    diff -ru "$root/docs/$part" "docs/$part" || stale=yes
  else
    rm -rf "$root/docs/$part"
    cp -R "docs/$part" "$root/docs"
  fi
done
if [ -n "$stale" ]; then
  echo "The reference pages do not match the schema and examples/. Run make generate." >&2
  exit 1
fi
