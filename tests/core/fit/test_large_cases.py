"""The large random cases reach what they are meant to, and can fail."""

from collections import Counter

import numpy as np
import pytest

from ckmeans import KMeans
from ckmeans._core.api import testing
from ckmeans._core.runtime import dispatch
from stress import large_cases
from stress.running import KnownWeaknessError
from tests import ugly


@pytest.mark.skipif(dispatch.get_simd() in ("portable", "neon", "neondot"), reason="these lack an integer screen")
def test_the_quick_share_reaches_every_screen_and_the_sample_with_restarts():
    seen = Counter()
    for number in range(150):
        case = large_cases.draw_case(np.random.default_rng(number))
        model, k = case.model, case.model.n_clusters
        if type(model) is not KMeans or case.as_sparse:
            seen["sparse" if case.as_sparse else type(model).__name__] += 1
            continue
        X = case.X[:10_000]
        step = testing.trace_sweeps(X, [X[:k] + 1], model.metric)[0]
        sampled = model.init == "auto" and len(case.X) // 5 >= max(2000, 300 * k)
        seen.update([step["screen"], "regions" * (step["regions"] > 1), "restarts" * (sampled and model.n_init > 1)])
    wanted = ("float32", "kdtree", "int16", "int8", "sparse", "regions", "restarts", "OnlineKMeans", "MiniBatchKMeans")
    assert min(seen[name] for name in wanted) >= 3


@pytest.mark.parametrize("kind, error", [(ugly.spikes, AssertionError), (ugly.far_groups, KnownWeaknessError)])
def test_a_bad_optimum_fails(kind, error):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10_000, 8))
    ugly.spikes(rng, X, 30)
    model = KMeans(8, init="random", n_init=1, max_iter=3, random_state=0).fit(X).set_params(init="auto")
    with pytest.raises(error, match="where k-means") as raised:
        large_cases.check_quality(large_cases.Case(X, None, model, [kind], False), X)
    assert raised.type is error
