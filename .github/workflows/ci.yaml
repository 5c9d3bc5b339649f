name: CI
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95
      - run: .ci/run
  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    # The older system, so that the binary runs with more versions of glibc.
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95
      - run: cargo xtask dist
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
