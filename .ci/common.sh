# Sourced by every script here: the working folder, caches outside the clone, and installers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache="${TOOLWRIGHT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/toolwright}"
mkdir -p "$cache"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$cache/target}"
export CARGO_INCREMENTAL="${CARGO_INCREMENTAL:-0}"
export PYTHONDONTWRITEBYTECODE=1

# A folder for this script's files. It goes at exit, and so do the processes given to `stop_at_exit`.
scratch="$(mktemp -d)"
started=()
stop_at_exit() { started+=("$1"); }
clean_up() {
  for pid in "${started[@]}"; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
  rm -rf "$scratch"
}
trap clean_up EXIT

# Every feature but Temporal. Scripts share this one set, so that dependencies are built once.
full_features=toolwright-tests/cli,toolwright-tests/http,toolwright-tests/sandbox,toolwright-tests/postgres,toolwright-tests/redis
full_features+=,toolwright-tests/chat
full_features+=,toolwright-examples/cli,toolwright-examples/mcp,toolwright-examples/http,toolwright-examples/sqlite,toolwright-examples/sandbox

# full_cargo SUBCOMMAND [ARGUMENTS]
full_cargo() { cargo "$1" --locked --features "$full_features" "${@:2}"; }

# full_build ARGUMENTS: programs. Cargo counts the dev-dependencies only beside an example, and without them would
# build half the tree a second time.
full_build() { full_cargo build -p toolwright-tests -p toolwright-examples --example quickstart "$@"; }

# apt_install PACKAGE...
apt_install() {
  local missing=() as_root=()
  for package in "$@"; do
    [[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq -o Acquire::Retries=3
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# python_env NAME PIP_ARGUMENTS...: puts a virtual environment with those packages first on PATH.
python_env() {
  local folder="$cache/python/$1"
  [[ -x "$folder/bin/pip" ]] || python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
  export PATH="$folder/bin:$PATH"
}

# lint_python PATH...: call it after `python_env`, so that mypy sees the packages.
lint_python() {
  pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
  ruff check --no-cache "$@"
  mypy --strict --cache-dir "$cache/mypy" "$@"
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# wait_for COMMAND...: tries for up to a minute.
wait_for() {
  for _ in $(seq 300); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "gave up waiting for: $*" >&2
  return 1
}
