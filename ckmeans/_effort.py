"""What each ``effort`` allows the search. These values are part of what a seed gives."""

from typing import TypedDict


class Schedule(TypedDict):
    """How a run of Lloyd's iterations goes."""

    momentum: float  # the fraction of a center's last step that is added to its next; 1 + e falls linearly to 1 - e
    iterations: int  # at most
    min_gain: float  # the run stops once an update takes less than this share off the inertia


class BatchEffort(TypedDict):
    """What the mini-batch search may spend."""

    rows_per_center: int  # of more rows than this it takes a sample, and then Lloyd's algorithm finishes as usual
    passes: float
    max_batches: int  # in all passes together
    list_factor: float  # a row is compared with this many times sqrt(k) centers
    exact_products: float  # under tol="auto" it is followed by as many iterations as k times d goes into this


class Effort(TypedDict):
    min_per_center: int  # a sample is drawn only if it can have this many rows for each center
    max_per_center: int  # a sample has at most this many rows for each center,
    max_rows: int  # or this many in all, if that is more
    rounds: float  # of swaps on all rows; a sample gets more, in proportion to how much smaller it is
    small_rounds: float  # scales the extra rounds for inputs so small that a call's fixed costs dominate
    free_gain: float  # a round that takes this share off the inertia is not counted against the rounds
    final_rounds: int  # on all rows, after the rounds on a sample
    patience: int  # how many single swaps may fail in a row; never more than there are centers
    rival_centers: int  # up to this k, cosine and Manhattan fits also try a start from k-means++
    rival_starts: int  # how many such starts; sparse fits try them at any k
    hartigan_tries: int  # at most, in a further start for short sparse rows
    hartigan_work: float  # up to this many rows times columns times centers, single rows are moved too
    sampling_error: float  # if a uniform sample's estimate of the inertia varies by more, one is drawn by cost
    summary_rounds: int  # on a summary of the costliest rows, if there are outliers
    breaths: int  # at most, if there are more separate groups than centers
    rough_column: bool  # one column is cut on a coarse grid, and Lloyd's algorithm goes on from there
    settles: bool  # the search of a small input ends with a descent until no label changes
    descent: Schedule  # in each round
    shake: Schedule  # once, on all rows; the result is kept if it is better
    limited: Schedule  # first under size limits, which move centers far from where the search has put them
    finish: Schedule  # on all rows of a large input; its iterations and min_gain apply only under tol="auto"
    batches: BatchEffort


def _schedule(momentum: float, iterations: int, min_gain: float) -> Schedule:
    return {"momentum": momentum, "iterations": iterations, "min_gain": min_gain}


_NONE, _ENDLESS = _schedule(0, 0, 0), 2**31

EFFORTS = {
    "fast": Effort(
        min_per_center=40,
        max_per_center=100,
        max_rows=6000,
        rounds=0.1,
        small_rounds=0.2,
        free_gain=0.01,
        final_rounds=0,
        patience=2,
        rival_centers=0,
        rival_starts=1,
        hartigan_tries=0,
        hartigan_work=1e4,
        sampling_error=0.1,
        summary_rounds=0,
        breaths=0,
        rough_column=True,
        settles=True,
        descent=_schedule(0.8, 5, 1e-3),
        shake=_NONE,
        limited=_NONE,
        finish=_schedule(1, 7, 1e-3),
        batches=BatchEffort(rows_per_center=1000, passes=4, max_batches=60, list_factor=1, exact_products=64000),
    ),
    "balanced": Effort(
        min_per_center=100,
        max_per_center=800,
        max_rows=10_000,
        rounds=1.5,
        small_rounds=1,
        free_gain=0.005,
        final_rounds=0,
        patience=8,
        rival_centers=128,
        rival_starts=1,
        hartigan_tries=4,
        hartigan_work=1e5,
        sampling_error=0.05,
        summary_rounds=24,
        breaths=3,
        rough_column=False,
        settles=True,
        descent=_schedule(0.85, 10, 1e-4),
        shake=_NONE,
        limited=_schedule(1.2, 60, 1e-5),
        finish=_schedule(0.9, _ENDLESS, 2e-5),
        batches=BatchEffort(rows_per_center=4000, passes=9, max_batches=200, list_factor=2.4, exact_products=120000),
    ),
    "best": Effort(
        min_per_center=300,
        max_per_center=1600,
        max_rows=20_000,
        rounds=16,
        small_rounds=10,
        free_gain=0.001,
        final_rounds=2,
        patience=400,
        rival_centers=1024,
        rival_starts=4,
        hartigan_tries=12,
        hartigan_work=1e6,
        sampling_error=0.03,
        summary_rounds=300,
        breaths=12,
        rough_column=False,
        settles=True,
        descent=_schedule(0.9, 30, 2e-5),
        shake=_schedule(1.25, 200, 1e-6),
        limited=_schedule(1.2, 200, 1e-6),
        finish=_schedule(0.9, _ENDLESS, 1e-6),
        batches=BatchEffort(rows_per_center=16000, passes=24, max_batches=1000, list_factor=4.5, exact_products=1e6),
    ),
}

# The repair of a stream's centers starts from good ones and comes often, so it has rounds but few iterations.
REPAIR = EFFORTS["balanced"] | {
    "rounds": 6,
    "patience": 2,
    "rival_centers": 16,
    "hartigan_tries": 0,
    "hartigan_work": 1e4,
    "settles": False,
    "descent": EFFORTS["fast"]["descent"],
    "finish": EFFORTS["fast"]["finish"],
}
