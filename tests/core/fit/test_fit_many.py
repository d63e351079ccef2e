"""fit_many."""

import numpy as np
import pytest

from ckmeans import KMeans, MiniBatchKMeans, OnlineKMeans, fit_many
from tests.support import bits, blobs, posix, run_python

SIZES = [60, 5, 30_000, 200, 2000, *[100] * 40]


@pytest.mark.parametrize(
    "make",
    [
        lambda: KMeans(5, random_state=0),
        lambda: KMeans(5, metric="manhattan", standardize=True, init="random", random_state=np.random.default_rng(0)),
        lambda: OnlineKMeans(5, metric="cosine", max_iter=3, random_state=0, n_threads=1),
        lambda: MiniBatchKMeans(5, random_state=0),
    ],
)
def test_each_is_a_fit_of_its_own(make):
    sets = [blobs(n, 2 + n % 7, 3, seed) for seed, n in enumerate(SIZES)]
    weights = [np.arange(1.0, len(X) + 1) if i % 2 else None for i, X in enumerate(sets)]
    model = make()
    models = fit_many(model, iter(sets), sample_weights=weights)
    assert [bits(each) for each in models] == [bits(make().fit(X, None, w)) for X, w in zip(sets, weights, strict=True)]
    assert {type(each) for each in models} == {type(model)}
    assert not hasattr(model, "cluster_centers_")
    assert fit_many(model, []) == []


def test_errors_name_the_position():
    sets = [blobs(n, 3, 3) for n in [300] * 60 + [200_000]]
    for position in (7, 31, 60):
        sets[position][5, 1] = np.nan
    with pytest.raises(ValueError, match="data set 7: X has NaN at row 5, column 1"):
        fit_many(KMeans(3), sets)
    sets[40] = sets[40][:2]
    results = fit_many(KMeans(3), sets, return_errors=True)
    assert [i for i, result in enumerate(results) if not isinstance(result, KMeans)] == [7, 31, 40, 60]
    assert str(results[40]).startswith("data set 40: n_clusters=3")
    with pytest.warns(UserWarning, match="data set 1: X has fewer distinct"):
        fit_many(KMeans(2), [[[0], [1]], [[1], [1]]])
    with pytest.raises(ValueError, match="1 entries for 2"):
        fit_many(KMeans(2), sets[:2], sample_weights=[None])
    with pytest.raises(TypeError, match="estimator"):
        fit_many(KMeans, sets)


@posix
@pytest.mark.parametrize("rows, sets", [(2000, 20_000), (300_000, 12), (300_000, 1)])
def test_a_signal_ends_all_fits(rows, sets):
    code = f"""
        import signal
        import numpy as np, ckmeans
        def alarm(*_):
            raise TimeoutError
        X = np.random.rand({rows}, 20)
        signal.signal(signal.SIGALRM, alarm)
        signal.setitimer(signal.ITIMER_REAL, 0.8)
        try:
            ckmeans.fit_many(ckmeans.KMeans(1000, tol=0), [X] * {sets}, return_errors=True)
        except TimeoutError:
            print("stopped")
    """
    assert run_python(code) == "stopped"
