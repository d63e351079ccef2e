"""A review of a stream: it seeds or repairs the centers, keeps the summary within its size, and plans the next one.

Everything here is counted in rows and costs, never in time, so a stream gives the same bits on any machine.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ckmeans._core.data.metric import METRICS
from ckmeans._streams.centers import repair_centers, seed_centers
from ckmeans._streams.points import Points, Space, condense, gather
from ckmeans._streams.state import KEYS, SAMPLING_RATE, Gauges, gauges_of, is_provisional, opened, set_gauges
lazy from ckmeans._types import Array, Init, Standardize

# The summary has this many micro-clusters for each center, but fewer if they would hold more than SUMMARY_VALUES.
POINTS_PER_CENTER, MIN_POINTS_PER_CENTER, MIN_POINTS, SUMMARY_VALUES = 16, 3, 256, 2**22
# It is condensed once as many sampled rows have joined it, or this many if that is more and they fit.
SAMPLE_ROWS = 2048
# New centers are adopted if they lower the inertia by this share. With a half-life the rows that count keep changing,
# and so would the centers, so more is asked.
MIN_GAIN, MIN_AGING_GAIN = 0.01, 0.05
# A review is due once the inertia has grown by a share within these limits. It is set so that a review gains AIMED_GAIN.
GROWTH = 0.5
# One is also due if rows that cost SLACK times the usual have added, beyond that, ALARM times the least gain.
SLACK, ALARM = 1.2, 2.5
# Reviews that come more often than one in ROWS_PER_REVIEW are a debt. Past FREE_DEBT, each further DEBT_STEP of it adds
# its first size to the growth and the surplus that are needed. That keeps pauses out of the 99.9th percentile.
ROWS_PER_REVIEW, FREE_DEBT, DEBT_STEP = 2000, 256, 16
# With a half-life, a stream is disturbed while its rows cost this many times what they did, for so many memories at most.
# A memory is the number of rows that the running weights add up to.
DISTURBANCE, MAX_DISTURBED_MEMORIES = 1.5, 16
# With a short memory, over one row in REST_FACTOR would be sampled for ever. So after CALM_MEMORIES without a repair the
# summary rests, for that factor longer and at least MIN_REST rows, unless the alarm wakes it.
REST_FACTOR, CALM_MEMORIES, MIN_REST = 32, 2, 50_000


class Rules(NamedTuple):
    """The parameters that a review needs."""

    metric: str
    n_threads: int | None
    decay: float
    init: Init
    standardize: Standardize
    repairs: bool  # False for a plain running mean, whose only review is its seeding


def start_summary(state: dict[str, Any], gauges: Gauges, metric: str) -> None:
    """Starts a summary in which each center stands for all of its rows so far."""
    centers, counts = np.array(state["cluster_centers_"], np.float64), state["cluster_weights_"]
    means, spreads = centers, np.full(len(counts), gauges.calm_cost if gauges.calm_cost < math.inf else 0.0)
    if METRICS[metric].spherical:
        means, spreads = centers * state["_lengths"][:, None], 1 - state["_lengths"].clip(0, 1) ** 2
    homes = (state.get("_summary") or {"homes": centers})["homes"]
    state["_summary"] = Points(means, counts.copy(), spreads, np.arange(len(counts)))._asdict() | {"homes": homes}
    set_gauges(state, opened(gauges, len(counts)))


@np.errstate(all="ignore")
def review(state: dict[str, Any], rules: Rules) -> None:
    gauges, k = gauges_of(state), len(state["cluster_centers_"])
    if gauges.rate == 0:
        start_summary(state, gauges, rules.metric)
        return
    space, seed = Space(state["scale_"], rules.metric, rules.n_threads), int(gauges.salt + gauges.reviewed)
    memory = 1 / (1 - rules.decay) if rules.decay < 1 else math.inf
    points, fresh = gather(state, space, rules.decay)
    homes = None
    if is_provisional(state):
        points, costs = seed_centers(state, points, space, rules.init, rules.standardize, seed)
        space = space._replace(scale=state["scale_"])
        if not rules.repairs:
            for key in KEYS:
                state.pop(key, None)
            return
        gauges = _plan(gauges, points, costs, _min_gain(k, memory))
    else:
        homes = state["_summary"]["homes"]
        if _is_repair_due(gauges) and len(fresh):
            points, costs, gain = repair_centers(state, points, space, _min_gain(k, memory), seed)
            if gauges.calm_cost == math.inf and fresh.any():  # the rows before the summary are taken to be like these
                guess = np.average(costs[fresh], weights=points.weights[fresh]) * (~fresh & (points.spreads == 0))
                points, costs = points._replace(spreads=points.spreads + guess), costs + guess
            gauges = _plan(gauges._replace(opened=gauges.seen) if gain else gauges, points, costs, _min_gain(k, memory))

    cost = gauges.inertia / points.weights.sum()
    disturbed = cost > DISTURBANCE * gauges.calm_cost and gauges.seen - gauges.calm_at < MAX_DISTURBED_MEMORIES * memory
    if homes is None or memory == math.inf or not disturbed:
        homes, gauges = state["cluster_centers_"].copy(), gauges._replace(calm_cost=cost, calm_at=gauges.seen)
        if memory < REST_FACTOR * SAMPLING_RATE * k and gauges.seen - gauges.opened > CALM_MEMORIES * memory:
            rest = max(REST_FACTOR * CALM_MEMORIES * memory, MIN_REST)
            gauges = gauges._replace(rate=0, budget=math.inf, latest=gauges.seen + rest)
            points = points.only(np.zeros(len(fresh), bool))

    size, capacity = _limits(k, points)
    if len(points.weights) >= capacity:
        points = condense(points, size, space, seed)
    state["_summary"], state["_sample"] = points._asdict() | {"homes": homes}, None
    set_gauges(state, gauges._replace(room=capacity - len(points.weights), reviewed=gauges.seen))


def _is_repair_due(gauges: Gauges) -> bool:
    """Whether the review has another cause than a full sample."""
    return gauges.surplus > gauges.alarm or gauges.budget < 0 or gauges.seen >= gauges.latest


def _min_gain(k: int, memory: float) -> float:
    """A search gains a share of about k / memory by fitting the noise of the latest rows."""
    return MIN_GAIN if memory == math.inf else min(MIN_GAIN + 8 * k / memory, 0.5)


def _plan(gauges: Gauges, points: Points, costs: Array, min_gain: float) -> Gauges:
    """Sets the limits for the next repair."""
    inertia = float((points.weights * costs).sum())
    debt = max(gauges.debt - (gauges.seen - gauges.reviewed) / ROWS_PER_REVIEW, 0) + 1
    allowance = inertia * (1 + max(debt - FREE_DEBT, 0) / DEBT_STEP)
    limits = {"alarm": ALARM * min_gain * allowance, "budget": GROWTH * allowance, "latest": math.inf}
    return gauges._replace(inertia=inertia, surplus=0, level=SLACK * inertia / points.weights.sum(), debt=debt, **limits)


def _limits(k: int, points: Points) -> tuple[int, int]:
    """Returns the number of micro-clusters, and the number of points at which the summary is condensed."""
    count, columns = points.rows.shape
    size = max(min(max(POINTS_PER_CENTER * k, MIN_POINTS), SUMMARY_VALUES // columns), MIN_POINTS_PER_CENTER * k)
    return size, size + max(size, min(SAMPLE_ROWS, SUMMARY_VALUES // columns))
