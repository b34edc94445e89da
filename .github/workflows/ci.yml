name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
      - name: Let the coding agents under test run in namespaces of their own
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo --set-home env "PATH=$PATH" CI=true .ci/run --all

  # Shiin has never been run on macOS, so this job reports what it finds and does not fail the workflow.
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    continue-on-error: true
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci
      - name: Install from a git URL, protect a project, and undo a command
        run: SHIIN_SUITE=package npx vitest run
      - if: ${{ !cancelled() }}
        run: npm test
