#!/usr/bin/env bash
# Installs a wheel into a new environment, with no compiler on the PATH, and runs the tests outside the checkout.
# Usage: tools/try-wheel.sh WHEEL PYTHON oldest|newest [arguments of pytest]
set -euo pipefail
wheel=$(realpath "$1") python=$2 numpy=$3
shift 3
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
"$python" -m venv "$home/env"
cp -r tests stress examples docs README.md pyproject.toml "$home"
cd "$home"

run() { PATH=$home/env/bin python "$@"; }
run -m pip install --quiet "pip>=25.1"
if [ "$numpy" = oldest ]; then
    run -m pip install --quiet --only-binary :all: "${wheel}[plot,dask]" --group test --group oldest
else
    run -m pip install --quiet --only-binary :all: "${wheel}[all]" --group test
fi
run -c "import sys, numpy, ckmeans; print(sys.version, numpy.__version__, ckmeans.__file__)"
run -m pytest -q "$@"
