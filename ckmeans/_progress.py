"""Reports the progress of a fit to the bar of ``verbose`` and to the user's ``callback``."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

lazy from tqdm import tqdm

lazy from ckmeans._types import Array, Listener

type Callback = Callable[[Progress], object]

OPEN_ENDED = ("iterating", "separating")  # these phases usually end before their total
# tqdm's own estimate of the time left would run across the phases, so `ProgressBar` makes one for each.
BAR_OPTIONS: dict[str, Any] = {
    "bar_format": "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total_fmt} [{elapsed}{postfix}]",
    "total": 1,
    "miniters": 0,
    "mininterval": 0,
}


class Progress(NamedTuple):
    """What a ``callback`` gets after each iteration.

    Attributes
    ----------
    phase
        ``"lloyd"``, ``"online"`` for a pass of ``OnlineKMeans``, or ``"search"`` for a better solution.
    iteration
        The iteration's number, counted from 1 in each phase.
    inertia
        The inertia of this iteration's labels, measured to the updated centers. A search may estimate it.
    moved
        How many rows changed cluster or got their first one. It is 0 in a search.
    centers
        A float64 copy of the updated centers.
    """

    phase: str
    iteration: int
    inertia: float
    moved: int
    centers: Array


class ProgressBar:
    """Shows a fit's phase on a tqdm bar, with the phase's steps and its time left. It is a ``Watcher`` for the core."""

    def __init__(self, bar: Any) -> None:
        self.bar = bar
        self.title = bar.desc
        self.first_seen = (0.0, 0.0)  # the time at which the present phase was first seen, and the steps it had done

    def __call__(self, phase: str, start: int, done: float, total: int) -> None:
        bar, now = self.bar, time.monotonic()
        description = f"{self.title}{f', start {start + 1}' if start else ''}, {phase}"
        if description != bar.desc or done < bar.n:
            self.first_seen = now, done
        note = ""
        if done > self.first_seen[1]:
            left = (total - done) * (now - self.first_seen[0]) / (done - self.first_seen[1])
            note = f"{'at most ' if phase in OPEN_ENDED else ''}{bar.format_interval(math.ceil(left))} left"
        bar.desc, bar.total, bar.postfix = description, total, note
        bar.update(done - bar.n)

    def finish(self, inertia: float, iterations: int) -> None:
        bar = self.bar
        bar.desc, bar.n, bar.total, bar.postfix = self.title, iterations, iterations, f"inertia {inertia:.6g}"


@contextlib.contextmanager
def open_bar(title: str) -> Iterator[ProgressBar]:
    with tqdm(desc=title, file=sys.stderr, **BAR_OPTIONS) as bar:
        yield ProgressBar(bar)


def as_listener(callback: Callback | None, prints_centers: bool) -> Listener | None:
    """Returns what the core should call after each iteration, or None if nobody needs its reports."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function that takes a Progress, not {callback!r}")

    def listen(phase: str, iteration: int, inertia: float, moved: int, centers: Array) -> bool:
        if prints_centers:
            step = "round" if phase == "search" else "iteration"
            tqdm.write(f"centers after {step} {iteration}:\n{centers}", file=sys.stderr)
        return callback is not None and bool(callback(Progress(phase, iteration, inertia, moved, centers)))

    return listen if prints_centers or callback is not None else None
