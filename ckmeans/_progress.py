"""Reports the progress of a fit to the bar of ``verbose`` and to the user's ``callback``."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias

    from ckmeans._types import Array

    Callback: TypeAlias = Callable[["Progress"], object]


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


class ProgressReporter:
    """Passes the core's reports to a progress bar and a callback. Close it when the fit is over."""

    def __init__(self, verbose: int, callback: Callback | None, title: str) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function that takes a Progress, not {callback!r}")
        self.verbose = verbose
        self.callback = callback
        self.bar: Any = None
        if verbose:
            from tqdm import tqdm

            self.bar = tqdm(desc=title, unit=" iterations", file=sys.stderr)

    def __call__(self, phase: str, iteration: int, inertia: float, moved: int, centers: Array) -> bool:
        if self.bar is not None:
            self.bar.set_postfix_str(f"inertia {inertia:.6g}, {moved:,} moved", refresh=False)
            self.bar.update()
        if self.verbose > 1:
            step = "round" if phase == "search" else "iteration"
            self.bar.write(f"centers after {step} {iteration}:\n{centers}", file=sys.stderr)
        return self.callback is not None and bool(self.callback(Progress(phase, iteration, inertia, moved, centers)))

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
