#!/usr/bin/env bash
# Installs a wheel into a new environment, with no compiler on the PATH, and runs the tests outside the checkout.
# Usage: tools/try-wheel.sh WHEEL PYTHON [arguments of pytest]
set -euo pipefail
wheel=$(realpath "$1") python=$2
shift 2
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
"$python" -m venv "$home/env"
cp -r tests stress examples docs README.md pyproject.toml "$home"
cd "$home"

run() { PATH=$home/env/bin python "$@"; }
run -m pip install --quiet --only-binary :all: "${wheel}[all]" --group test
run -c "import sys, numpy, ckmeans; print(sys.version, numpy.__version__, ckmeans.__file__)"
run -m pytest -q "$@"
