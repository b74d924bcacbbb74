#!/usr/bin/env bash
# Usage: tools/install.sh PART...
# Installs parts of the locked environment into .venv, unless they are there already:
#   core   the default method         nlp    Spark NLP, its lexicon, and gensim
#   dev    the tests and linters      deep   nlp, with TensorFlow, Petastorm and Horovod
#   java   only checks for a Java     peers  what the benchmarks compare against
# These are for the tests, and each goes into a folder of its own inside .venv:
#   newest   the core on the newest releases of all that it needs
#   airflow  Airflow               seaweedfs  an S3 server, if micromamba is there to fetch it
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
exec >&2

fail() { echo "spamspark: $1"; exit 2; }

find_python() {
  for candidate in ${PYTHON:-python3.11 python3.12 python3}; do
    if "$candidate" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 12))' \
      2>/dev/null; then
      python=$candidate
      return
    fi
  done
  fail "Install Python 3.11 or 3.12, or set PYTHON to its path."
}

bootstrap() {
  [ -x .venv/bin/uv ] && .venv/bin/python -c '' 2>/dev/null && return
  find_python
  "$python" -m venv --clear .venv >/dev/null ||
    fail "Install Python's venv module, such as the package python3-venv."
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv
}

install() {
  local part=$1 stamp=.venv/installed-$1 wanted
  shift
  wanted="$PWD $(cat pyproject.toml constraints.txt | cksum)"
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
  # Two jobs that start together must not both install. Systems without flock go unguarded.
  exec 9<pyproject.toml
  if command -v flock >/dev/null; then flock 9; fi
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
  bootstrap
  if [ "$part" = deep ]; then
    command -v c++ >/dev/null && command -v make >/dev/null ||
      fail "Horovod is built from source: install a C++ compiler and make, such as build-essential."
    echo "Installing TensorFlow and building Horovod. This takes a few minutes, once."
  else
    echo "Installing the $part packages into .venv."
  fi
  .venv/bin/uv pip install --quiet --python .venv/bin/python -c constraints.txt "$@"
  echo "$wanted" >"$stamp"
}

apart() {
  local folder=.venv/$1
  shift
  bootstrap
  [ -x "$folder/bin/python" ] || .venv/bin/uv venv --quiet --python .venv/bin/python "$folder"
  .venv/bin/uv pip install --quiet --python "$folder/bin/python" "$@"
}

for part in "$@"; do
  case $part in
    java) command -v "${JAVA_HOME:+$JAVA_HOME/bin/}java" >/dev/null ||
      fail "No Java found: install Java 17, such as openjdk-17-jre-headless." ;;
    core) install core -e . ;;
    nlp | deep) install "$part" -e ".[$part]" ;;
    dev | peers) install "$part" --group "$part" ;;
    newest) apart newest --upgrade --group tests -e . ;;
    airflow) apart airflow --group airflow ;;
    seaweedfs) [ -x .venv/seaweedfs/bin/weed ] || ! command -v micromamba >/dev/null ||
      micromamba create --yes --quiet --prefix "$PWD/.venv/seaweedfs" -c conda-forge seaweedfs ;;
    *) fail "tools/install.sh does not know the part '$part'." ;;
  esac
done
