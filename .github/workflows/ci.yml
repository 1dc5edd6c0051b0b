name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The tests boot Debian's Linux 6.1, and make network namespaces and BPF programs.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
