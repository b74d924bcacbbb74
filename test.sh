#!/usr/bin/env bash
# Installs what the tests need into .venv, then runs them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
tools/install.sh java core dev deep
exec .venv/bin/python -m pytest "$@"
