"""Being a good guest: fork, signals, other libraries and the environment."""

import importlib.util
import shutil
import sys

import numpy as np
import pytest

import ckmeans
from ckmeans._machine import capped_simd, cgroup_quota, memory_limit
from tests.support import posix, run_python

pytestmark = pytest.mark.process


@posix
def test_nothing_is_read_outside_the_input():
    code = """
        import ctypes, itertools, mmap
        import numpy as np, ckmeans
        from ckmeans._core.runtime import dispatch
        PAGE, SIZE = mmap.PAGESIZE, 16 * 65536

        def fenced(values, at_end):
            memory = np.frombuffer(mmap.mmap(-1, SIZE + 2 * PAGE), np.uint8)
            for offset in (0, SIZE + PAGE):
                assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), PAGE, 0) == 0
            start = PAGE + at_end * (SIZE - values.nbytes)
            copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
            copy[...] = values
            return copy

        rng = np.random.default_rng(0)
        shapes = [(50, 1, 1), (99, 3, 5), (2100, 5, 3), (700, 17, 20), (150, 81, 100)]
        for simd, (n, d, k), dtype, at_end in itertools.product(dispatch.available_simd(), shapes, "dfeB", (0, 1)):
            dispatch.set_simd(simd)
            X, w = fenced(rng.uniform(1, 250, (n, d)).astype(dtype), at_end), fenced(rng.random(n), at_end)
            by_columns = X.reshape(d, n).T
            for rows, metric in [(X, "euclidean"), (X[::-1], "cosine"), (X, "manhattan"), (by_columns, "cosine")]:
                model = ckmeans.KMeans(k, metric=metric, max_iter=2, random_state=0).fit(rows, sample_weight=w)
                model.cluster_centers_ = fenced(model.cluster_centers_, at_end)
                model.predict(rows), model.predict(rows[-1:]), model.transform(rows), model.nearest(rows)
                model.to_online().partial_fit(rows, sample_weight=w)
        print("done")
    """
    assert run_python(code) == "done"


@posix
def test_fork_after_and_during_a_threaded_fit():
    code = """
        import os, threading, warnings
        import numpy as np, ckmeans
        warnings.simplefilter("ignore", DeprecationWarning)
        ckmeans._core.runtime.dispatch.set_threads(3)
        X = np.random.default_rng(0).random((50_000, 8))
        fit = lambda: ckmeans.KMeans(20, random_state=0, max_iter=10).fit(X).cluster_centers_.tobytes()
        expected, done = fit(), threading.Event()
        def fork():
            if not (child := os.fork()):
                os._exit(fit() != expected)
            return os.waitpid(child, 0)[1]
        def keep_fitting():
            while not done.is_set():
                fit()
        statuses = [fork()]
        threading.Thread(target=keep_fitting).start()
        statuses += [fork() for _ in range(10)]
        done.set()
        print(set(statuses))
    """
    assert run_python(code) == "{0}"


@posix
@pytest.mark.parametrize(
    "cls, init, method",
    [
        ("KMeans", "'k-means++'", "fit"),
        ("KMeans", "'auto'", "fit"),
        ("KMeans", "X[:2000]", "fit"),
        ("BalancedKMeans", "X[:2000]", "fit"),
        ("OnlineKMeans", "X[:2000]", "fit"),
        ("OnlineKMeans", "X[:2000]", "partial_fit"),
    ],
)
def test_ctrl_c_ends_a_fit_and_leaves_the_model_as_it_was(cls, init, method):
    code = f"""
        import signal
        import numpy as np, ckmeans
        X = np.random.default_rng(0).random((400_000, 20), np.float32)
        model = ckmeans.{cls}(2000, init=X[:2000], max_iter=1).fit(X[:2000])
        before = model.cluster_centers_
        model.set_params(init={init}, max_iter=10**6)
        X = np.tile(X, (4, 1))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            model.{method}(X)
        except KeyboardInterrupt:
            print(model.cluster_centers_ is before, len(model.labels_), ckmeans.KMeans(1).fit(X).converged_)
    """
    assert run_python(code) == "True 2000 True"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_idle_workers_sleep():
    code = """
        import os, time
        import numpy as np, ckmeans
        ckmeans._core.runtime.dispatch.set_threads(3)
        before = set(os.listdir("/proc/self/task"))
        ckmeans.KMeans(20, max_iter=3).fit(np.random.rand(100_000, 8))
        time.sleep(0.5)
        workers = set(os.listdir("/proc/self/task")) - before
        print([open(f"/proc/self/task/{task}/stat").read().split()[2] for task in workers])
    """
    assert run_python(code) == "['S', 'S']"


def test_importing_and_fitting_load_nothing_optional():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import ckmeans
        ckmeans.KMeans(2, random_state=0).fit([[0], [1], [5]]).transform([[2]])
        optional = {"sklearn", "scipy", "pandas", "tqdm", "threadpoolctl", "numpy.random", "zipfile"}
        print(optional & sys.modules.keys() - before)
    """
    assert run_python(code) == "set()"


def test_threadpoolctl_limits_the_pool_and_others_are_left_alone():
    code = """
        import sklearn.cluster, threadpoolctl
        before = threadpoolctl.threadpool_info()
        import ckmeans
        threads = ckmeans.info()["threads"]
        ckmeans.KMeans(2).fit([[0], [1], [5]])
        others = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] != "ckmeans"]
        with threadpoolctl.threadpool_limits(1):
            print(ckmeans.info()["threads"], end=" ")
        print(ckmeans.info()["threads"] == threads, sorted(map(str, others)) == sorted(map(str, before)))
    """
    assert run_python(code) == "1 True True"


@pytest.mark.parametrize("other", ["sklearn.cluster", "faiss", "torch"])
@pytest.mark.parametrize("first", [True, False])
def test_beside_a_library_with_threads_of_its_own(other, first):
    if importlib.util.find_spec(other.partition(".")[0]) is None:
        pytest.skip(f"{other} is not installed")
    code = f"""
        import numpy as np, threadpoolctl
        import {", ".join([other, "ckmeans"][:: 1 if first else -1])}
        X = np.random.default_rng(0).random((50_000, 8), np.float32)
        theirs = {{
            "sklearn.cluster": lambda: sklearn.cluster.KMeans(9, max_iter=3).fit(X),
            "faiss": lambda: faiss.Kmeans(8, 9, niter=3).train(X),
            "torch": lambda: torch.cdist(torch.tensor(X), torch.tensor(X[:9])).argmin(1),
        }}["{other}"]
        ours = lambda: ckmeans.KMeans(9, random_state=0).fit(X).inertia_
        pools = lambda: sorted(str(pool) for pool in threadpoolctl.threadpool_info() if pool["user_api"] != "ckmeans")
        before, inertia = pools(), ours()
        untouched = pools() == before
        theirs()
        print(untouched, ours() == inertia)
    """
    assert run_python(code) == "True True"


def test_the_environment_caps_threads_and_instruction_set():
    code = "import ckmeans; info = ckmeans.info(); print(info['simd'], info['threads'])"
    assert run_python(code, CKMEANS_SIMD="portable", OMP_NUM_THREADS="1,4") == "portable 1"
    best = ckmeans.info()["simd_available"][-1]
    assert run_python(code, CKMEANS_NUM_THREADS="1", OMP_NUM_THREADS="2") == f"{best} 1"
    assert capped_simd("avx512", ["portable", "avx2"]) == "avx2"
    assert capped_simd("avx2", ["portable", "neon"]) == "portable"
    with pytest.raises(ValueError, match="CKMEANS_SIMD"):
        capped_simd("sse9", ["portable"])


def test_an_unbuilt_checkout_says_that_it_hides_the_installed_copy(tmp_path):
    shutil.copytree(ckmeans.__path__[0], tmp_path / "ckmeans", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    code = f"""
        import os
        os.chdir({str(tmp_path)!r})
        try:
            import ckmeans
        except ImportError as error:
            print(error)
    """
    assert "it hides any installed copy" in run_python(code)


def test_the_tightest_cgroup_quota_counts(tmp_path):
    (tmp_path / "pod" / "job").mkdir(parents=True)
    (tmp_path / "cpu").mkdir()
    (tmp_path / "self").write_text("0::/pod/job\n")
    (tmp_path / "pod" / "job" / "cpu.max").write_text("max 100000\n")
    (tmp_path / "cpu" / "cpu.cfs_quota_us").write_text("-1\n")
    (tmp_path / "cpu" / "cpu.cfs_period_us").write_text("100000\n")
    assert cgroup_quota(str(tmp_path), str(tmp_path / "self")) == np.inf
    (tmp_path / "pod" / "cpu.max").write_text("250000 100000\n")
    assert cgroup_quota(str(tmp_path), str(tmp_path / "self")) == 2.5
    (tmp_path / "cpu" / "cpu.cfs_quota_us").write_text("150000\n")
    assert cgroup_quota(str(tmp_path), str(tmp_path / "self")) == 1.5


@posix
@pytest.mark.parametrize("controllers, mount", [("cpu", "cpu"), ("cpu,cpuacct", "cpu,cpuacct"), ("cpuacct,cpu", "cpu")])
@pytest.mark.parametrize("above_the_mount", ["", "/docker/1f"])
@pytest.mark.parametrize("limited", ["", "slurm", "slurm/job: 7", "slurm/job: 7/step_0"])
def test_version_1_limits_count_at_any_depth(tmp_path, controllers, mount, above_the_mount, limited):
    own = "slurm/job: 7/step_0"
    lines = [f"4:memory:{above_the_mount}/{own}", "3:cpuset:/other", f"2:{controllers}:{above_the_mount}/{own}", "0::/"]
    (tmp_path / "self").write_text("\n".join(lines) + "\n")
    limits = {own: (-1, 2**63 - 4096), "other": (1000, 1), limited: (125_000, 12345)}
    for group, (quota, size) in limits.items():
        for folder, name, value in [
            (mount, "cpu.cfs_quota_us", quota),
            (mount, "cpu.cfs_period_us", 50_000),
            ("memory", "memory.limit_in_bytes", size),
        ]:
            (tmp_path / folder / group).mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / group / name).write_text(f"{value}\n")
    assert cgroup_quota(str(tmp_path), str(tmp_path / "self")) == 2.5
    assert memory_limit(str(tmp_path), str(tmp_path / "self")) == 12345


@pytest.mark.parametrize("environment", [{}, {"CKMEANS_NUM_THREADS": "1"}])
def test_threadpoolctl_cannot_pass_the_ceiling(environment):
    code = """
        import threadpoolctl, ckmeans
        counts = [ckmeans.info()["threads"]]
        with threadpoolctl.threadpool_limits(1), threadpoolctl.threadpool_limits(counts[0] + 62):
            counts.append(ckmeans.info()["threads"])
        print(*counts, ckmeans.info()["threads"])
    """
    before, within, after = run_python(code, **environment).split()
    assert before == within == after
