#!/usr/bin/env bash
# Rewrites constraints.txt from pyproject.toml. Pass --upgrade to move to newer versions.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
"${UV:-.venv/bin/uv}" pip compile --quiet pyproject.toml --all-extras \
  --group dev --group peers --group lock --python-version 3.11 --no-annotate \
  --custom-compile-command tools/lock.sh --output-file constraints.txt "$@"
