import pytest
from hypothesis import HealthCheck, settings

from ckmeans._core.runtime import dispatch

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False)
settings.load_profile("quick")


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
