"""``verbose`` and ``callback``."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ckmeans._types import Array, Callback


class Progress(NamedTuple):
    """What a ``callback`` gets after each iteration."""

    phase: str  #: ``"lloyd"``, ``"online"`` for a pass of ``OnlineKMeans``, or ``"search"`` for a better solution
    iteration: int  #: counted from 1 in each phase
    inertia: float  #: of this iteration's labels, measured to the updated centers; a search may estimate it
    moved: int  #: rows that changed cluster, or got their first; 0 in a search
    centers: Array  #: a float64 copy of the updated centers


class Audience:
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
            self.bar.write(
                f"centers after {'round' if phase == 'search' else 'iteration'} {iteration}:\n{centers}",
                file=sys.stderr,
            )
        return self.callback is not None and bool(self.callback(Progress(phase, iteration, inertia, moved, centers)))

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
