"""The checks against the oracle that both kinds of random case share."""

from typing import Any

import numpy as np
from scipy import sparse

from ckmeans import BalancedKMeans
from tests import reference


def check_answers(
    model: Any, X: np.ndarray, given: Any, weights: np.ndarray | None, n: int, rows: np.ndarray | slice = slice(None)
) -> None:
    """Checks a fitted model's labels, ``n`` nearest centers, sizes and inertia.

    ``given`` is X in the form that the model gets. The oracle ranks all centers only for ``rows``, but measures every
    row's distance to its own center. Sparse rows are rounded differently, so their ties may go either way.
    """
    how = model.cluster_centers_, model.metric, model.scale_
    raw = reference.raw_distances(X[rows], *how)
    labels, ranked = model.predict(given), model.nearest(given[rows], n)[0]
    if sparse.issparse(given):
        noise = 1e-26 * reference.raw_distances(0 * X[:1], *how).max()
        assert (raw[np.arange(len(raw)), labels[rows]] <= raw.min(axis=1) * (1 + 1e-10) + noise).all(), "a wrong label"
    else:
        noise = 1e-29 * (model.metric == "cosine")
        assert np.array_equal(ranked, raw.argsort(axis=1, kind="stable")[:, :n]), "a wrong ranking"
    assert np.array_equal(labels[rows], ranked[:, 0]), "predict and nearest differ"
    if isinstance(model, BalancedKMeans):
        least, most = model._size_limits(len(X), model.n_clusters)
        assert ((least <= model.cluster_sizes_) & (model.cluster_sizes_ <= most)).all(), "a size beyond its limits"
    else:
        assert np.array_equal(model.labels_, labels), "labels_ is not predict"
    weights = np.ones(len(X)) if weights is None else weights
    inertia = weights @ reference.own_costs(X, model.labels_, *how)
    assert np.isclose(model.inertia_, inertia, rtol=1e-10, atol=noise * weights.sum() + 1e-320), "a wrong inertia"
    assert np.array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=raw.shape[1])), "wrong sizes"
