#!/usr/bin/env bash
# Builds the sdist and, from that, a manylinux wheel in dist/, and audits it. The core asks for nothing newer than
# glibc 2.17, which auditwheel verifies, so no container is needed.
# Usage: tools/wheel.sh PYTHON
set -euo pipefail
PATH=$(realpath "$(dirname "$1")"):$PATH
rm -rf dist build/plain
python -m build --quiet --outdir build/plain
auditwheel repair --strip --only-plat --plat "manylinux_2_17_$(uname -m)" --wheel-dir dist build/plain/*.whl
mv build/plain/*.tar.gz dist
abi3audit --strict --summary dist/*.whl
size=$(stat --format=%s dist/*.whl)
echo dist/*.whl "has $size bytes"
test "$size" -lt 3000000
