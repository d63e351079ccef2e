"""Makes every call under a rising cap on memory. It must raise MemoryError and change nothing, or succeed as usual."""

import argparse
import ctypes
import gc
import os
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np

from ckmeans._core.runtime import dispatch
from stress.calls import Call, digest, every_call

M_MMAP_THRESHOLD, M_TOP_PAD = -3, -2  # the numbers of two options of glibc's mallopt
MAX_SECONDS = 100  # a child that takes longer is ended, and counts as a failure


def mapped() -> int:
    """Returns the bytes of address space that this process has mapped."""
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def use_up_free_heap() -> None:
    """Takes the free blocks that malloc holds, for good. A call could otherwise use them and never meet the cap."""
    malloc, most = ctypes.CDLL(None).malloc, resource.getrlimit(resource.RLIMIT_AS)[1]
    malloc.restype = ctypes.c_void_p
    gc.collect()
    resource.setrlimit(resource.RLIMIT_AS, (mapped(), most))
    while malloc(32768):
        pass
    resource.setrlimit(resource.RLIMIT_AS, (most, most))


def starve(name: str, call: Call, growth: float) -> None:
    """Retries a call with ``growth`` times more room each time, until it succeeds."""
    room, refusals, result = 100_000, 0, None
    most = resource.getrlimit(resource.RLIMIT_AS)[1]
    use_up_free_heap()
    while result is None:
        gc.collect()
        resource.setrlimit(resource.RLIMIT_AS, (mapped() + int(room), most))
        try:
            result = call()
        except MemoryError:
            refusals += 1
            assert call.left_as_it_was()
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
        room *= growth
    assert refusals, "it never ran short"
    assert digest(result) == digest(call()), "other bits when memory is short"
    print(f"{name}: {refusals} times MemoryError, then the same bits", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("growth", type=float, help="of the cap, from one try to the next")
    growth, failures = parser.parse_args().growth, 0
    warnings.filterwarnings("ignore", "X has fewer distinct rows")
    # Make malloc return freed memory to the system. It would otherwise reuse that memory without meeting the cap.
    for option, value in ((M_MMAP_THRESHOLD, 4096), (M_TOP_PAD, 0)):
        ctypes.CDLL(None).mallopt(option, value)
    dispatch.set_threads(3)
    for name, call in every_call(40_000, 72, 130, 2).items():
        if child := os.fork():  # in a new process, the thread pool also has to start under the cap
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status != 0:
                failures += 1
                print(f"{name}: ended with status {status}", flush=True)
            continue
        signal.alarm(MAX_SECONDS)
        # choose_k calls OpenBLAS, which ends the process if it cannot get its buffers. Let it get them before the cap.
        np.linalg.svd(np.eye(300))
        try:
            starve(name, call, growth)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
