"""No object keeps a pointer into memory that has been released."""

import subprocess
import sys

import numpy as np
import pytest

from ckmeans import KMeans
from ckmeans._core.api import testing
from tests import ugly
from tests.support import assert_consistent


def test_closing_a_scope_takes_an_objects_pointers_away():
    assert not testing.outlive_scope("own")


@pytest.mark.skipif(not testing.sanitized(), reason="needs the build of `make asan`")
@pytest.mark.parametrize("how, report", [("read", "heap-use-after-free"), ("lend", "keeps a pointer into released")])
def test_the_sanitizer_counts_released_memory_as_freed(how, report):
    code = f"from ckmeans._core.api import testing; testing.outlive_scope({how!r})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert report in done.stderr


@pytest.mark.parametrize("d, k", [(16, 4), (2, 12), (3, 20)])
@pytest.mark.parametrize("zeros", [0.9, 0.98])
def test_restarts_whose_samples_need_other_buffers(simd, d, k, zeros):
    """Whether a sample gets an int16 copy, or has regions, depends on the rows that were drawn."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, d))
    X[rng.random(len(X)) < zeros] = 0
    for seed in range(6):
        model = KMeans(k, n_init=2, random_state=seed).fit(X)
    assert_consistent(model, X)
    ugly.spikes(rng, X, 30)
    assert_consistent(KMeans(k, n_init=3, random_state=0).fit(X), X)
