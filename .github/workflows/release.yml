name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  TAG: ${{ github.ref_name }}
  REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0 # tests/compatibility takes earlier releases from the history.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - run: ./scripts/build-release --repo "$REPOSITORY_URL" --tag "$TAG"
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist/
      # AppArmor denies user namespaces, which the tests of sandboxes and containers need.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./scripts/test
      - run: ./scripts/test -m slow

  # Apart from the build and the tests, so that no downloaded package runs with the right to publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist/
      - uses: oras-project/setup-oras@v2
      - name: Tell a final release from a pre-release
        run: |
          if [[ "$TAG" =~ ^v[0-9]+(\.[0-9]+)*$ ]]; then
            printf '%s\n' "PRERELEASE=false" "OCI_TAGS=$TAG,latest" >> "$GITHUB_ENV"
          else
            printf '%s\n' "PRERELEASE=true" "OCI_TAGS=$TAG" >> "$GITHUB_ENV"
          fi
      # First, since it can be repeated, and a release cannot be created twice.
      - name: Push to GHCR
        run: |
          oras login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          ./scripts/push-artifact dist "ghcr.io/$GITHUB_REPOSITORY" "$OCI_TAGS" \
            --annotation "org.opencontainers.image.source=$REPOSITORY_URL" \
            --annotation "org.opencontainers.image.version=$TAG"
      - name: Publish the release
        run: gh release create "$TAG" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
