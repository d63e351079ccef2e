"""Sends Ctrl-C throughout every call. The model must stay as it was, the wait be short, and the next call work."""

import argparse
import signal
import sys
import time
import warnings
from typing import Any

import numpy as np

from stress.calls import Call, digest, every_call

PROMISE = 0.2  # the longest that Ctrl-C may have to wait, in seconds
TICK = 0.002  # the seconds between the signals that measure that wait


def chances(call: Call) -> tuple[np.ndarray, bytes]:
    """Runs a call under a fast timer signal. Returns the times at which the handler ran, and the result's digest.

    The times include the call's start and end, so a gap between two of them is how long Ctrl-C could have waited.
    """
    moments = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: moments.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    result = call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.array([*moments, time.perf_counter()]) - moments[0], digest(result)


def interrupt(call: Call, delay: float, expected: bytes) -> bool:
    """Interrupts a call after ``delay`` seconds, and returns whether that cut it short.

    A signal that arrives just as the call returns must find the new model complete.
    """
    result: Any = None
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        result = call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        if call.left_as_it_was():
            return True
        result = call.model
    assert digest(result) == expected, "a model that is neither the old one nor the new"
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", type=int, nargs=3, help="rows, columns and centers")
    parser.add_argument("--times", type=int, default=4, help="to interrupt each call, at even steps")
    parser.add_argument("--timed", action="store_true", help=f"fail if a wait can be over {PROMISE} s")
    args, slow = parser.parse_args(), False
    warnings.filterwarnings("ignore", "X has fewer distinct rows")
    for name, call in every_call(*args.shape, 3).items():
        moments, expected = chances(call)
        delays = (np.arange(args.times) + 0.5) * moments[-1] / max(args.times, 1)
        cut = sum(interrupt(call, delay, expected) for delay in delays)
        assert not args.times or digest(call()) == expected, "other bits after an interruption"
        wait, at = np.diff(moments).max(), moments[np.diff(moments).argmax()]
        print(
            f"{name}: cut short {cut} times; longest wait {wait:.2f} s, at {at:.1f} of {moments[-1]:.1f} s", flush=True
        )
        slow |= wait > PROMISE
    sys.exit(int(args.timed and slow))


if __name__ == "__main__":
    main()
