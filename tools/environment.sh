# Sourced by the scripts beside it, after they set $root. `use_environment FILE` sets $python to an
# interpreter that has the pins of tools/FILE and imports this checkout.
use_environment() {
  if ! host=$(python3 -I -c 'import sys; sys.exit(1) if sys.version_info < (3, 10) else print(sys.executable)'); then
    echo "error: gpuwheel needs Python 3.10 or newer, as python3 on PATH." >&2
    exit 2
  fi
  python=$("$host" -I -B "$root/tools/bootstrap.py" "$1") || exit
  unset PYTHONHOME
  export PYTHONPATH="$root/pytools"
}
