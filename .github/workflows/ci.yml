name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"  # the oldest with the stable ABI, so that it is held too
      - run: .ci/run

  # Each of these compiles Sampan anew, so they run once a week, and on request.
  other-builds:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: sanitize, python: "3.11", compiler: g++ }
          - { target: test-long, python: "3.11", compiler: g++ }
          - { target: test-aarch64, python: "3.11", compiler: g++, packages: g++-aarch64-linux-gnu qemu-user }
          - { target: test-installs, python: "3.10", compiler: g++ }
          - { target: test, python: "3.13", compiler: clang++ }
    env:
      CXX: ${{ matrix.compiler }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update && sudo apt-get install -y libgtest-dev ${{ matrix.packages }}
      - run: make ${{ matrix.target }}
