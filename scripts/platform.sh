#!/bin/sh
# Prints this machine as Go and the registries spell it, such as linux_amd64.
set -eu
case "$(uname -m)" in
  x86_64 | amd64) arch=amd64 ;;
  aarch64 | arm64) arch=arm64 ;;
  *) arch=$(uname -m) ;;
esac
echo "$(uname -s | tr '[:upper:]' '[:lower:]')_$arch"
