"""The bar of ``verbose=1``."""

import io

import numpy as np
import pytest
from tqdm import tqdm

from ckmeans import KMeans, _progress
from tests.support import bits, blobs


def test_the_bar_has_the_phase_its_total_and_its_time_left(monkeypatch):
    out, times = io.StringIO(), iter([0, 2, 3, 4, 5])
    monkeypatch.setattr(_progress.time, "monotonic", lambda: next(times))
    with tqdm(desc="KMeans", file=out, **_progress.BAR_OPTIONS) as shown:
        bar = _progress.ProgressBar(shown)
        for tick in [("searching", 0, 10, 90), ("searching", 0, 30, 90), ("iterating", 1, 1, 300)]:
            bar(*tick)
        bar("iterating", 1, 11, 300)
        bar.finish(12.5, 14)
    lines = out.getvalue().split("\r")[2:]
    expected = [
        ("KMeans, searching", "10/90"),
        ("KMeans, searching", "30/90", "00:06 left"),
        ("KMeans, start 2, iterating", "1/300"),
        ("11/300", "at most 00:29 left"),
        ("KMeans: 100%", "14/14", "inertia 12.5"),
    ]
    for line, parts in zip(lines, expected, strict=True):
        assert all(part in line for part in parts), line


def test_a_long_fit_shows_its_steps_and_can_fail_in_the_watcher():
    X, seen = np.random.default_rng(0).standard_normal((100_000, 32)), []

    def watch(*tick):
        seen.append(tick)
        if sum(phase == "iterating" and done > 0 for phase, _, done, _ in seen) == 2:
            raise ZeroDivisionError

    model = KMeans(2000, init="random", n_init=50, tol=0, max_iter=500, random_state=0)
    with pytest.raises(ZeroDivisionError):
        model._fit_rows(X, None, watcher=watch)
    assert all(0 <= done <= total for _, _, done, total in seen)
    assert seen[-1][3] == 500
    assert not hasattr(model, "cluster_centers_")


def test_the_bar_changes_no_result(capsys):
    X = blobs(30_000, 6, 9)
    assert bits(KMeans(12, verbose=1, random_state=0).fit(X)) == bits(KMeans(12, random_state=0).fit(X))
    assert "inertia" in capsys.readouterr().err
