#!/usr/bin/env bash
# Builds the package into build/NAME, beside a copy of the tests, with whatever compiler the environment names.
# Usage: tools/variant.sh PYTHON NAME [options of build_ext]
set -euo pipefail
python=$1 home=build/$2
shift 2
"$python" setup.py --quiet build --build-base "$home/work" --build-lib "$home" build_ext "$@"
cp -r tests stress examples docs README.md pyproject.toml "$home"
