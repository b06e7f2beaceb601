# All of .ci/run that needs no reference data, and the builds for other platforms. It uses no secrets.
name: check

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, controllers, demo, cross]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt --no-self-update

      # These tests make a network of their own, which Ubuntu forbids to users by default.
      - if: matrix.target == 'controllers'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - run: make "$GOAL"
        env:
          GOAL: ${{ matrix.target }}
