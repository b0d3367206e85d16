# Builds //wheels:torch_stack. Set the variable DEBIAN_MIRROR: two of its sources, and the compiler
# for pvc, come from Debian.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  stack:
    name: Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      max-parallel: 2
      matrix:
        python: ["3.9", "3.10", "3.11", "3.12"]
    env:
      PYTOOLS_PYTHON: ${{ matrix.python }}
      PYTOOLS_MIRRORS_DEBIAN: ${{ vars.DEBIAN_MIRROR }}
      PYTOOLS_CACHE_DIR: ~/.cache/gpuwheel
    steps:
      # As in wheels.yml.
      - name: Allow user namespaces
        if: runner.environment == 'github-hosted'
        continue-on-error: true
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Bazel's own keys decide what is still valid, so any earlier cache will do.
      - uses: actions/cache/restore@v5
        with:
          path: ~/.cache/gpuwheel/actions
          key: stack-${{ matrix.python }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: stack-${{ matrix.python }}-
      - id: start
        name: Note when the build starts
        run: touch "$RUNNER_TEMP/build-start"
      - name: Build and test
        run: tools/pytools test //wheels:torch_stack --config=xpu --arch=pvc --keep-going
      # Bazel dates each entry that it uses. The others would pile up from run to run, and fill the disk.
      - id: prune
        name: Drop the cached actions that this build did not use
        run: find ~/.cache/gpuwheel/actions -type f ! -newer "$RUNNER_TEMP/build-start" -delete
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: ~/.cache/gpuwheel/actions
          key: stack-${{ matrix.python }}-${{ github.run_id }}-${{ github.run_attempt }}
      # Also after a failure: the manifest then names what is missing.
      - id: name
        name: Name the artifact
        if: ${{ !cancelled() }}
        run: |
          # shellcheck disable=SC1090
          . dist/*/.env
          echo "artifact=torch-stack-xpu-py$PYTHON_VERSION-$TIMESTAMP" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.name.outcome == 'success' }}
        with:
          name: ${{ steps.name.outputs.artifact }}
          path: dist
          include-hidden-files: true
          overwrite: true
          compression-level: 0
