# Builds a project's wheels. docs/how-to/release.md shows how to call it.
name: wheels

on:
  workflow_call:
    inputs:
      gpuwheel:
        description: What pip installs to get gpuwheel, such as a git address with a commit.
        type: string
        required: true
      configs:
        description: A list, such as "cu124,rocm6.1". By default, the project's.
        type: string
        default: ""
      python:
        description: A quoted list, such as "3.10,3.11". By default, the project's, or else 3.12.
        type: string
        default: ""
      torch:
        description: A quoted list, such as "2.4.0,2.5.0". By default, the project's.
        type: string
        default: ""
      platforms:
        description: A list, such as "x86_64,aarch64". By default, the project's.
        type: string
        default: ""
      path:
        description: The project's folder in the repository.
        type: string
        default: .
      arguments:
        description: Targets and further options for `pytools build`, quoted as in a shell.
        type: string
        default: ""
      test:
        description: Whether to run `pytools test`, and not just `pytools build`.
        type: boolean
        default: true
      debian-mirror:
        description: The address of a Debian mirror. ROCm and pvc need one on Ubuntu.
        type: string
        default: ""
      remote-cache:
        description: The address of an HTTP or gRPC cache.
        type: string
        default: ""
      runs-on:
        description: An x86-64 Linux runner.
        type: string
        default: ubuntu-24.04
      publish-to:
        description: Where a tag's wheels are uploaded, as `pypi`, `testpypi` or an address.
        type: string
        default: ""
      publish-arguments:
        description: Further options for `pytools publish`, quoted as in a shell.
        type: string
        default: ""
    secrets:
      publish-password:
        description: An API token, or the password of `publish-username`.
      publish-username:
        description: Only for a repository that takes no token.
      remote-read-headers:
        description: "Headers that may read the cache, such as `Authorization: Bearer TOKEN`."
      remote-write-headers:
        description: Headers that may also write to it. Only the default branch gets them.
    outputs:
      artifacts:
        description: The names of the artifacts, one for each config and platform, as a JSON list.
        value: ${{ jobs.plan.outputs.artifacts }}

permissions:
  contents: read

# Inputs reach scripts only as variables, so that they stay text.
env:
  GPUWHEEL: ${{ inputs.gpuwheel }}
  PROJECT: ${{ inputs.path }}
  ARGUMENTS: ${{ inputs.arguments }}
  PYTOOLS_PYTHON: ${{ inputs.python }}
  PYTOOLS_TORCH: ${{ inputs.torch }}
  PYTOOLS_MIRRORS_DEBIAN: ${{ inputs.debian-mirror }}
  PYTOOLS_CACHE_DIR: ~/.cache/gpuwheel

jobs:
  plan:
    runs-on: ${{ inputs.runs-on }}
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
      artifacts: ${{ steps.plan.outputs.artifacts }}
      locks: ${{ steps.locks.outputs.digest }}
    steps:
      # Ubuntu 24.04 restricts them, and the build sandbox needs them. A self-hosted runner outlives
      # the job, so its settings are left to its owner.
      - name: Allow user namespaces
        if: runner.environment == 'github-hosted'
        continue-on-error: true  # `pytools` then warns, and caches no project's own build.
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install "$GPUWHEEL"
      - id: locks
        name: Name the downloads after gpuwheel and the locks
        env:
          LOCKS: ${{ hashFiles('**/pytools.lock', '**/gpuwheel.lock') }}
        run: echo "digest=$(echo "$GPUWHEEL $LOCKS" | sha256sum | cut -c1-16)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/gpuwheel/downloads
          key: gpuwheel-bazel-${{ steps.locks.outputs.digest }}
      - id: plan
        name: List the cells
        env:
          PYTOOLS_CONFIG: ${{ inputs.configs }}
          PYTOOLS_PLATFORM: ${{ inputs.platforms }}
        shell: python
        run: |
          import hashlib, json, os, shlex, subprocess

          def digest(value):
              return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]

          project, arguments = os.environ["PROJECT"], shlex.split(os.environ["ARGUMENTS"])
          command = ["pytools", "build", project, "--dry-run", "--json", *arguments]
          cells = json.loads(subprocess.check_output(command))["wheels"]
          jobs = []
          # An older gpuwheel names no platform.
          places = [(cell["config"], cell.get("platform", "x86_64")) for cell in cells]
          for config, platform in dict.fromkeys(places):
              own = [cell for cell, place in zip(cells, places) if place == (config, platform)]
              title = config if platform == "x86_64" else f"{config}-{platform}"
              # Two calls in one run get one name only if they build the same wheels.
              name = f"wheels-{title}-{digest([project, arguments, own])}"
              jobs.append({"config": config, "platform": platform, "title": title, "name": name})
          with open(os.environ["GITHUB_OUTPUT"], "a") as output:
              print("jobs=" + json.dumps(jobs), file=output)
              print("artifacts=" + json.dumps([job["name"] for job in jobs]), file=output)

  # The Pythons and torch releases of a config stay together, to share their kernels.
  build:
    needs: plan
    name: ${{ matrix.title }}
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    env:
      # Not pull_request_target or workflow_run, which run a stranger's code under that branch's name.
      TRUSTED: >-
        ${{ github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
            && contains(fromJSON('["push", "workflow_dispatch"]'), github.event_name)
            || github.event_name == 'schedule' }}
    steps:
      # As in the job above.
      - name: Allow user namespaces
        if: runner.environment == 'github-hosted'
        continue-on-error: true
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install "$GPUWHEEL"
      - id: downloads
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/gpuwheel/downloads
          key: gpuwheel-downloads-${{ matrix.name }}-${{ needs.plan.outputs.locks }}-whole
          restore-keys: gpuwheel-downloads-${{ matrix.name }}-${{ needs.plan.outputs.locks }}-
      - uses: actions/cache/restore@v5
        if: inputs.remote-cache == ''
        with:
          path: ~/.cache/gpuwheel/actions
          key: gpuwheel-actions-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gpuwheel-actions-${{ matrix.name }}-
      - id: start
        name: Note when the build starts
        run: touch "$RUNNER_TEMP/build-start"
      - id: build
        name: Build and test
        env:
          COMMAND: ${{ inputs.test && 'test' || 'build' }}
          PYTOOLS_CONFIG: ${{ matrix.config }}
          PYTOOLS_PLATFORM: ${{ matrix.platform }}
          PYTOOLS_OUT: ${{ runner.temp }}/wheels
          PYTOOLS_REMOTE_CACHE: ${{ inputs.remote-cache }}
          PYTOOLS_REMOTE_READ_ONLY: ${{ env.TRUSTED != 'true' }}
          PYTOOLS_REMOTE_HEADERS: ${{ env.TRUSTED == 'true' && secrets.remote-write-headers || secrets.remote-read-headers }}
        shell: python
        run: |
          import os, shlex

          os.execvp("pytools", ["pytools", os.environ["COMMAND"], os.environ["PROJECT"], *shlex.split(os.environ["ARGUMENTS"])])
      # Bazel dates each entry that it uses. The others would pile up from run to run, and fill the disk.
      - id: prune
        name: Drop the cached actions that this build did not use
        if: inputs.remote-cache == '' && runner.environment == 'github-hosted'
        run: |
          mkdir -p ~/.cache/gpuwheel/actions  # A build with --no-cache leaves none.
          find ~/.cache/gpuwheel/actions -type f ! -newer "$RUNNER_TEMP/build-start" -delete
      # Also after a failure or a cancel, so that the next attempt goes on from here.
      - uses: actions/cache/save@v5
        if: always() && steps.downloads.outputs.cache-hit != 'true'
        with:
          path: ~/.cache/gpuwheel/downloads
          key: gpuwheel-downloads-${{ matrix.name }}-${{ needs.plan.outputs.locks }}-${{ steps.build.outcome == 'success' && 'whole' || 'partial' }}
      - uses: actions/cache/save@v5
        if: always() && inputs.remote-cache == ''
        with:
          path: ~/.cache/gpuwheel/actions
          key: gpuwheel-actions-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: ${{ runner.temp }}/wheels
          include-hidden-files: true  # a bundle's .env
          if-no-files-found: error
          overwrite: true
          compression-level: 0

  # `needs` holds it back until every config has passed.
  publish:
    needs: [plan, build]
    if: inputs.publish-to != '' && github.ref_type == 'tag'
    runs-on: ${{ inputs.runs-on }}
    steps:
      # The input `gpuwheel` may be a path in the repository.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install "$GPUWHEEL"
      - uses: actions/download-artifact@v8
        with:
          # Those of this call alone. A list of one needs the last comma.
          pattern: ${{ format('{{{0},}}', join(fromJSON(needs.plan.outputs.artifacts), ',')) }}
          merge-multiple: true
          # Not in the checkout, which may have a folder of this name.
          path: ${{ runner.temp }}/wheels
      - id: publish
        name: Verify and upload
        working-directory: ${{ runner.temp }}
        env:
          ARGUMENTS: ${{ inputs.publish-arguments }}
          REPOSITORY: ${{ inputs.publish-to }}
          TWINE_PASSWORD: ${{ secrets.publish-password }}
          TWINE_USERNAME: ${{ secrets.publish-username || '__token__' }}
        run: printf %s "$ARGUMENTS" | xargs pytools publish wheels --repository="$REPOSITORY"
