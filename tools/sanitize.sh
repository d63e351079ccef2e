#!/usr/bin/env bash
# Runs Python on a build with GCC's sanitisers. Python itself has none, so their library is loaded ahead of it.
# Usage: tools/sanitize.sh PYTHON address|thread [arguments of Python]
set -euo pipefail
python=$(realpath --no-symlinks "$1") kind=$2
shift 2
case $kind in
address) flags="-fsanitize=address,undefined -fno-sanitize-recover=undefined" library=libasan.so ;;
thread) flags="-fsanitize=thread" library=libtsan.so ;;
esac
CC=gcc CKMEANS_CFLAGS="-O1 -g1 $flags" LDFLAGS=$flags tools/variant.sh "$python" "$kind"

cd "build/$kind"
export PYTHONPATH=$PWD OPENBLAS_NUM_THREADS=1
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 # Python frees little at exit; `make leaks` looks for those
export TSAN_OPTIONS=halt_on_error=1
# The sanitisers need libstdc++ from the start, and their own places in the address space.
preload="$(gcc -print-file-name="$library") $(gcc -print-file-name=libstdc++.so)"
exec setarch --addr-no-randomize env LD_PRELOAD="$preload" "$python" "$@"
