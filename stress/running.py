"""Runs numbered random cases in other processes, so that a crash or an endless loop is reported too."""

import argparse
import faulthandler
import multiprocessing
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from ckmeans._core.runtime import dispatch

MAX_SECONDS = 600  # a case takes a few seconds under a sanitiser, so one that takes this long is in an endless loop


class KnownWeaknessError(AssertionError):
    """A check has failed on a kind of input where it is expected to."""


def outcomes_of(check: Callable[[int], None], numbers: range) -> Counter[str]:
    warnings.filterwarnings("ignore", ".*X has fewer distinct rows")
    faulthandler.enable()
    outcomes: Counter[str] = Counter()
    for number in numbers:
        faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
        try:
            check(number)
        except KnownWeaknessError as error:
            print(f"case {number}, as expected: {error}", flush=True)
            outcomes["expected"] += 1
        except Exception:
            print(f"case {number}: {traceback.format_exc(limit=-1)}", flush=True)
            outcomes["wrong"] += 1
    faulthandler.cancel_dump_traceback_later()
    return outcomes


def main(check: Callable[[int], None], description: str | None, at_a_time: int) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--processes", type=int, default=dispatch.get_threads())
    args = parser.parse_args()
    numbers = range(args.first, args.first + args.count)
    parts = [numbers[start : start + at_a_time] for start in range(0, args.count, at_a_time)]
    outcomes: Counter[str] = Counter()
    with ProcessPoolExecutor(args.processes, multiprocessing.get_context("spawn")) as pool:
        for part, future in [(part, pool.submit(outcomes_of, check, part)) for part in parts]:
            if future.exception() is not None:
                sys.exit(f"a crash or an endless loop, in or shortly after cases {part.start} to {part.stop - 1}")
            outcomes += future.result()
    expected = f", {outcomes['expected']} expected failures" if outcomes["expected"] else ""
    print(f"{args.count:,} random cases, {outcomes['wrong']} wrong{expected}")
    sys.exit(outcomes["wrong"] > 0)
