#!/usr/bin/env bash
# Runs Python on a build with GCC's sanitisers. Python itself is built without them, so their library is preloaded.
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
# Python frees little at exit, so leak detection is off here. `make leaks` looks for leaks instead.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
export TSAN_OPTIONS=halt_on_error=1
# The sanitisers need libstdc++ to be loaded from the start. They also need fixed ranges of addresses, so address
# randomisation is turned off.
preload="$(gcc -print-file-name="$library") $(gcc -print-file-name=libstdc++.so)"
exec setarch --addr-no-randomize env LD_PRELOAD="$preload" "$python" "$@"
