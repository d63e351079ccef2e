"""A review of a stream: it seeds or repairs the centers, keeps the summary within its size, and plans the next one."""

import math
from typing import Any, NamedTuple

import numpy as np

from ckmeans._core.data.metric import METRICS
from ckmeans._streams import schedule
from ckmeans._streams.centers import repair_centers, seed_centers
from ckmeans._streams.numbering import followed_homes
from ckmeans._streams.points import Points, Space, capacity, condense, gather, summary_size
from ckmeans._streams.state import KEYS, Gauges, gauges_of, is_provisional, opened, set_gauges
lazy from ckmeans._types import Init, Standardize


class Rules(NamedTuple):
    """The parameters that a review needs."""

    metric: str
    n_threads: int | None
    decay: float
    init: Init
    standardize: Standardize
    repairs: bool  # False for a plain running mean, whose only review is its seeding

    @property
    def memory(self) -> float:
        return 1 / (1 - self.decay) if self.decay < 1 else math.inf


def start_summary(state: dict[str, Any], gauges: Gauges, rules: Rules) -> None:
    """Starts a summary in which each center stands for all of its rows so far."""
    centers, counts = np.array(state["cluster_centers_"], np.float64), state["cluster_weights_"].copy()
    means, spreads = centers, np.full(len(counts), gauges.calm_cost if gauges.calm_cost < math.inf else 0.0)
    if METRICS[rules.metric].spherical:
        means, spreads = centers * state["_lengths"][:, None], 1 - state["_lengths"].clip(0, 1) ** 2
    points = Points(means, counts, np.zeros(len(counts)), spreads, np.arange(len(counts)))
    if (rested := state.get("_summary")) is not None:
        centers = followed_homes(rested["homes"], centers, _space(state, rules))
    state["_summary"] = points._asdict() | {"homes": centers, "searched": counts}
    gauges = schedule.awake(gauges._replace(calm_at=gauges.seen), rules.memory, repaired=False)
    set_gauges(state, opened(gauges, len(counts)))


@np.errstate(all="ignore")
def review(state: dict[str, Any], rules: Rules) -> None:
    """Updates ``state``, which is the caller's own copy, after the core has stopped for a review."""
    gauges = gauges_of(state)
    if gauges.rate == 0:
        start_summary(state, gauges, rules)
    elif is_provisional(state):
        _seed(state, gauges, rules)
    elif schedule.is_only_full(gauges):
        _keep(state, gauges, gather(state, _space(state, rules), rules.decay)[0], rules)
    elif schedule.is_steady(gauges, state["cluster_weights_"], state["_summary"]["searched"], rules.decay):
        set_gauges(state, gauges._replace(budget=schedule.budget(gauges.inertia, _min_gain(state, rules))))
        if gauges.room <= 0:
            review(state, rules)
    else:
        _repair(state, gauges, rules)


def _space(state: dict[str, Any], rules: Rules) -> Space:
    return Space(state["scale_"], rules.metric, rules.n_threads)


def _min_gain(state: dict[str, Any], rules: Rules) -> float:
    return schedule.min_gain(len(state["cluster_centers_"]), rules.memory)


def _seed_of(gauges: Gauges) -> int:
    return int(gauges.salt + gauges.reviewed)


def _seed(state: dict[str, Any], gauges: Gauges, rules: Rules) -> None:
    space = _space(state, rules)
    points = gather(state, space, rules.decay)[0]
    points, inertia = seed_centers(state, points, space, rules.init, rules.standardize, _seed_of(gauges))
    if rules.repairs:
        state["_summary"], points = {}, points.only(points.weights > 0)
        _after_search(state, schedule.awake(gauges, rules.memory, repaired=False), points, inertia, rules)
    else:
        for key in KEYS:
            state.pop(key, None)


def _repair(state: dict[str, Any], gauges: Gauges, rules: Rules) -> None:
    space, counts = _space(state, rules), state["cluster_weights_"]
    points, sampled = gather(state, space, rules.decay)
    if gauges.calm_cost == math.inf and sampled.any():
        # The rows from before the summary are taken to be as spread as the first ones in it. Those may be far from all
        # centers, so they are measured from their own means.
        groups = condense(points.only(sampled), len(counts), space, _seed_of(gauges))
        unknown = ~sampled & (points.spreads == 0)
        points = points._replace(spreads=points.spreads + unknown * np.average(groups.spreads, weights=groups.weights))
    min_gain = 0 if schedule.has_dead_center(counts, rules.memory) else _min_gain(state, rules)
    points, inertia, adopted = repair_centers(state, points, space, min_gain, _seed_of(gauges))
    if adopted:
        gauges = schedule.awake(gauges, rules.memory, repaired=True)
    elif (
        inertia < gauges.inertia / 2
    ):  # the rows' costs are only rounding errors, which must not raise alarm after alarm
        inertia = gauges.inertia
    _after_search(state, gauges, points, inertia, rules)


def _after_search(state: dict[str, Any], gauges: Gauges, points: Points, inertia: float, rules: Rules) -> None:
    """Plans the next review. Unless the stream is disturbed, the centers' places become their homes."""
    k, memory = len(state["cluster_centers_"]), rules.memory
    weight = points.weights.sum()
    gauges = schedule.planned(gauges, inertia, weight, _min_gain(state, rules), memory)
    state["_summary"] = state["_summary"] | {"searched": state["cluster_weights_"].copy()}
    if not schedule.is_disturbed(gauges, inertia / weight, memory):
        state["_summary"]["homes"] = state["cluster_centers_"].copy()
        gauges = gauges._replace(calm_cost=inertia / weight, calm_at=gauges.seen)
        if schedule.can_rest(gauges, k, memory):
            gauges, points = schedule.resting(gauges, memory), points.only(np.zeros(len(points.weights), bool))
    _keep(state, gauges, points, rules)


def _keep(state: dict[str, Any], gauges: Gauges, points: Points, rules: Rules) -> None:
    """Makes the points the summary, condensed if they are too many."""
    k = len(state["cluster_centers_"])
    if len(points.weights) >= capacity(points, k):
        points = condense(points, summary_size(k, points.rows.shape[1]), _space(state, rules), _seed_of(gauges))
    state["_summary"], state["_sample"] = state["_summary"] | points._asdict(), None
    room = capacity(points, k) - len(points.weights)
    earliest = min(gauges.earliest, gauges.seen + room)
    set_gauges(state, gauges._replace(room=room, earliest=earliest, reviewed=gauges.seen))
