name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # Not ubuntu-latest: --all takes servers and Wine from apt, and their versions matter.
        os: [ubuntu-24.04, macos-latest, windows-latest]
        python: ["3.10", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0 # tests/compatibility takes earlier releases from the history.
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # --all takes its outside programs from apt, conda-forge and npm.
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - if: runner.os == 'Linux'
        uses: actions/setup-node@v6
        with:
          node-version: 22
      # AppArmor denies user namespaces, which bubblewrap, Chromium and the tests of containers need.
      - if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # Given a folder, the script leaves out the checkers, which one system runs for all.
      - run: python scripts/test ${{ runner.os == 'Linux' && '--all' || 'tests' }}
      - run: python scripts/demo
