# Builds the packages for each entry of servers.toml. A tag also makes a draft release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  servers:
    runs-on: ubuntu-latest
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "names=$(yq --output-format json --indent 0 '[.server[].name]' servers.toml)" >> "$GITHUB_OUTPUT"

  package:
    needs: servers
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    strategy:
      fail-fast: false
      matrix:
        server: ${{ fromJSON(needs.servers.outputs.names) }}
    env:
      SERVER: ${{ matrix.server }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo xtask test --server "$SERVER" --only loading
      - run: cargo xtask package --server "$SERVER"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.server }}
          path: target/packages/${{ matrix.server }}/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      # The rpms and the builder's deb hold no ready build, so each of a vendor's servers has made the same ones.
      - run: |
          mkdir files
          for file in built/*/*; do cp "$file" files/; done
          (cd files && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." files/* SHA256SUMS
