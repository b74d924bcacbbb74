#!/usr/bin/env bash
# Usage: ./test.sh [--newest] [pytest arguments]
# Installs what the tests need into .venv, then runs them on two cores.
# With --newest, it runs the core's tests on the newest Spark, PyArrow and NumPy instead.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

if [ "${1:-}" = --newest ]; then
  tools/install.sh java newest
  exec .venv/newest/bin/python -m pytest -n 2 --dist worksteal "${@:2}" \
    tests/{evaluation,ingest,scoring,storage} tests/text/test_normalise.py \
    tests/features/test_{campaigns,hashing}.py tests/methods/test_linear.py \
    tests/workflows/test_{long_messages,promote,watch}.py tests/test_estimator.py
fi
tools/install.sh java core dev deep airflow seaweedfs
exec .venv/bin/python -m pytest -n 2 --dist worksteal "$@"
