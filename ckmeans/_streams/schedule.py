"""When a stream's centers are reviewed, and when its summary can rest.

Everything is counted in rows and costs, never in time, so a stream gives the same bits on any machine. A stream's
*memory* is what the weights of its rows add up to in the long run, in rows. Without a half-life it is infinite.
"""

import math

import numpy as np

from ckmeans._streams.points import powers_of
from ckmeans._streams.state import SAMPLING_RATE, Gauges
lazy from ckmeans._types import Array

# New centers are adopted if they lower the inertia by this share. With a half-life, a search also gains a share of up
# to NOISE_GAIN times k over the memory by fitting the noise of the latest rows, so that is asked too, within
# MAX_MIN_GAIN.
MIN_GAIN, NOISE_GAIN, MAX_MIN_GAIN = 0.01, 8, 0.5
# A center has aged away once its running weight is this share of the largest, which takes about 20 half-lives.
AGED_AWAY = 1e-6
# A review is due once the rows have added this many times the least gain to the inertia, or doubled it.
GROWTH = 8
# It is due sooner if they have added ALARM times the least gain, beyond SLACK times their usual cost.
SLACK, ALARM = 1.2, 3
# A review without an alarm makes no search if at most STEADY_SHIFT of the new weight lies in other clusters than the
# old would suggest, unless the weight has grown by the factor STEADY_GROWTH or one row has added STEADY_PEAK of the
# inertia.
STEADY_SHIFT, STEADY_GROWTH, STEADY_PEAK = 0.15, 2.5, 0.002
# Reviews beyond one in ROWS_PER_REVIEW are a debt. Each DEBT_STEP of it past FREE_DEBT raises the limits by their usual
# size, and puts DEBT_PAUSE more rows before the next. That keeps pauses out of the 99.9th percentile of a long stream,
# however restless.
ROWS_PER_REVIEW, FREE_DEBT, DEBT_STEP, DEBT_PAUSE = 4000, 512, 32, 256
# With a half-life, a stream is disturbed while its rows cost this many times what they did, for so many memories at
# most.
DISTURBANCE, MAX_DISTURBED_MEMORIES = 1.5, 16
# With a short memory, over one row in REST_FACTOR would be sampled for ever. So after CALM_MEMORIES the summary rests,
# for REST_MEMORIES and at least MIN_REST rows. The alarm wakes it. After a repair it stays awake as long as a
# disturbance can.
REST_FACTOR, CALM_MEMORIES, REST_MEMORIES, MIN_REST = 256, 2, 64, 100_000


def min_gain(k: int, memory: float) -> float:
    return min(MIN_GAIN + NOISE_GAIN * k / memory, MAX_MIN_GAIN)


def has_dead_center(counts: Array, memory: float) -> bool:
    """Whether a center has aged away. Any gain is then enough to move it."""
    return bool(memory < math.inf and counts.min() < AGED_AWAY * counts.max())


def budget(inertia: float, least_gain: float) -> float:
    return min(GROWTH * least_gain, 1) * inertia


def is_only_full(gauges: Gauges) -> bool:
    """Whether a full sample is the only cause of this review."""
    return not (gauges.surplus > gauges.alarm or gauges.budget < 0 or gauges.seen >= gauges.latest)


def is_steady(gauges: Gauges, counts: Array, searched: Array, decay: float) -> bool:
    """Whether the rows since the last search, when the counts were ``searched``, have been like those before it."""
    if gauges.surplus > gauges.alarm or gauges.seen >= gauges.latest or gauges.peak > STEADY_PEAK * gauges.inertia:
        return False
    new = counts - searched * powers_of(decay, np.array([gauges.seen - gauges.searched_at], np.int64))
    shift = np.abs(new / new.sum() - searched / searched.sum()).sum() / 2
    return bool(counts.sum() < STEADY_GROWTH * searched.sum() and shift < STEADY_SHIFT)


def planned(gauges: Gauges, inertia: float, weight: float, least_gain: float, memory: float) -> Gauges:
    """Returns the gauges with the limits for the next review, for centers that have this inertia."""
    debt = max(gauges.debt - (gauges.seen - gauges.searched_at) / ROWS_PER_REVIEW, 0) + 1
    delay = 1 + max(debt - FREE_DEBT, 0) / DEBT_STEP
    return gauges._replace(
        inertia=inertia,
        surplus=0,
        peak=0,
        searched_at=gauges.seen,
        level=SLACK * inertia / weight,
        alarm=ALARM * least_gain * inertia * delay,
        budget=budget(inertia * delay, least_gain),
        earliest=gauges.seen + min((delay - 1) * DEBT_PAUSE, ROWS_PER_REVIEW),  # an inertia of 0 cannot be raised
        latest=gauges.seen + memory * delay,  # costly rows may have aged away by then, and freed their centers
        debt=debt,
    )


def is_disturbed(gauges: Gauges, cost: float, memory: float) -> bool:
    """Whether the mean ``cost`` of a row is so high that centers are probably held by rows that will age away."""
    lasted = gauges.seen - gauges.calm_at
    return cost > DISTURBANCE * gauges.calm_cost and lasted < MAX_DISTURBED_MEMORIES * memory < math.inf


def can_rest(gauges: Gauges, k: int, memory: float) -> bool:
    return memory < REST_FACTOR * SAMPLING_RATE * k and gauges.seen > gauges.awake_until and gauges.debt <= FREE_DEBT


def awake(gauges: Gauges, memory: float, *, repaired: bool) -> Gauges:
    memories = MAX_DISTURBED_MEMORIES if repaired else CALM_MEMORIES
    return gauges._replace(awake_until=gauges.seen + memories * memory)


def resting(gauges: Gauges, memory: float) -> Gauges:
    rest = max(REST_MEMORIES * memory, MIN_REST)
    return gauges._replace(rate=0, budget=math.inf, latest=gauges.seen + rest)
