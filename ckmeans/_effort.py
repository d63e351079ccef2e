"""What each ``effort`` allows the search. These values are part of what a seed gives."""

from __future__ import annotations

from typing import TypedDict


class Pace(TypedDict):
    """How a run of Lloyd's iterations goes."""

    momentum: float  # the share of its last step that a center is pushed on. From above 1 it cools to as far below
    iterations: int  # the most
    least_gain: float  # it stops once moving the centers gains a smaller share of the inertia


class Effort(TypedDict):
    least_per_center: int  # rows, without which there is no sample
    most_per_center: int  # rows in the sample,
    most_rows: int  # or this many, if that is more
    rounds: float  # of swaps, if they are on all rows; a sample gets as many times more as it is smaller
    small_rounds: float  # times the extra rounds that inputs get if they are so small that a call's fixed costs count
    free_gain: float  # a round that gains this share of the inertia is not counted
    final_rounds: int  # on all rows, after those on a sample
    patience: int  # single swaps that may fail in a row; no more than there are centers
    rival_centers: int  # up to this k, cosine and Manhattan fits also try a start from k-means++
    rival_starts: int  # how many of those, which sparse fits try too
    hartigan_work: float  # up to this many rows times columns times centers, single rows are moved too
    sampling_error: float  # if a uniform sample's estimate of the inertia varies by more, one is drawn by cost
    summary_rounds: int  # on a summary of the costliest rows, if there are outliers
    descent: Pace  # in each round
    shake: Pace  # once, on all rows; the result is kept if it is better
    limited: Pace  # first, under size limits, which move centers far from where the search has put them
    finish: Pace  # on all rows of a large input; the limits apply under tol="auto"


def _pace(momentum: float, iterations: int, least_gain: float) -> Pace:
    return {"momentum": momentum, "iterations": iterations, "least_gain": least_gain}


_NONE, _ENDLESS = _pace(0, 0, 0), 2**31

EFFORTS = {
    "fast": Effort(
        least_per_center=40,
        most_per_center=100,
        most_rows=6000,
        rounds=0.1,
        small_rounds=0.2,
        free_gain=0.01,
        final_rounds=0,
        patience=2,
        rival_centers=0,
        rival_starts=1,
        hartigan_work=1e4,
        sampling_error=0.1,
        summary_rounds=0,
        descent=_pace(0.8, 5, 1e-3),
        shake=_NONE,
        limited=_NONE,
        finish=_pace(1, 7, 1e-3),
    ),
    "balanced": Effort(
        least_per_center=100,
        most_per_center=800,
        most_rows=10_000,
        rounds=1.5,
        small_rounds=1,
        free_gain=0.005,
        final_rounds=0,
        patience=8,
        rival_centers=128,
        rival_starts=1,
        hartigan_work=1e5,
        sampling_error=0.05,
        summary_rounds=24,
        descent=_pace(0.85, 10, 1e-4),
        shake=_NONE,
        limited=_pace(1.2, 60, 1e-5),
        finish=_pace(0.9, _ENDLESS, 2e-5),
    ),
    "best": Effort(
        least_per_center=300,
        most_per_center=1600,
        most_rows=20_000,
        rounds=16,
        small_rounds=10,
        free_gain=0.001,
        final_rounds=2,
        patience=400,
        rival_centers=1024,
        rival_starts=4,
        hartigan_work=1e6,
        sampling_error=0.03,
        summary_rounds=300,
        descent=_pace(0.9, 30, 2e-5),
        shake=_pace(1.25, 200, 1e-6),
        limited=_pace(1.2, 200, 1e-6),
        finish=_pace(0.9, _ENDLESS, 1e-6),
    ),
}
