import zlib
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from ckmeans._core.runtime import dispatch

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every case of the heavy tests, and not a third of them")


def pytest_collection_modifyitems(config, items):
    """Keeps a third of each heavy test's cases. A checksum picks them, because a stride would follow one parameter."""
    cases = defaultdict(list)
    for item in items:
        if item.get_closest_marker("heavy") and not config.getoption("--all"):
            cases[item.function].append(item)
    dropped = set()
    for each in cases.values():
        dropped.update(sorted(each, key=lambda item: zlib.crc32(item.name.encode()))[(len(each) + 2) // 3 :])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture(params=dispatch.available_simd())
def simd(request):
    """Runs a test on each instruction set that this machine has."""
    before = dispatch.get_simd()
    dispatch.set_simd(request.param)
    yield request.param
    dispatch.set_simd(before)


@pytest.fixture
def each_simd():
    """An iterator that puts each instruction set of this machine in use in turn, for a test that compares them."""
    before = dispatch.get_simd()
    yield map(dispatch.set_simd, dispatch.available_simd())
    dispatch.set_simd(before)


@pytest.fixture(autouse=True)
def seven_threads():
    """Lets `n_threads` ask for more threads than the machine has cores."""
    before = dispatch.get_threads()
    dispatch.set_threads(7)
    yield
    dispatch.set_threads(before)


@pytest.fixture(params=["euclidean", "manhattan", "cosine"])
def metric(request):
    return request.param
