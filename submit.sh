#!/usr/bin/env bash
# Usage: ./submit.sh [spark-submit options] JOB [job arguments]
# Installs what the job needs into .venv, then runs jobs/JOB.py through spark-submit.
set -euo pipefail
root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")" && pwd)

case " $* " in
  *" predict "* | *" settings "* | *" datasets "* | *" --help "*) ;;
  *) "$root/tools/install.sh" java ;;
esac
"$root/tools/install.sh" core
export PATH="$root/.venv/bin:$PATH"
exec "$root/.venv/bin/python" -P -m spamspark.cli.submit "$root" "$@"
