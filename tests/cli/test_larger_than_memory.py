"""Data larger than the memory that the process may use."""

import errno
import io
import json
import sys

import numpy as np
import pytest

from ckmeans import KMeans, _machine
from ckmeans._cli import main
from ckmeans._tables import spool
from tests.support import bits, blobs, posix, run_python


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the cap does not count mapped memory this way")
def test_a_fit_and_a_labelling_of_three_times_the_cap(tmp_path):
    part = blobs(10_000, 128, 4, spread=9)
    rows = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", np.float64, (600_000, 128))
    rows.reshape(60, -1, 128)[:] = part
    del rows
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_DATA, (200_000_000, 200_000_000))
        import numpy as np, ckmeans
        from ckmeans._cli import main
        X = np.load({str(tmp_path / "rows.npy")!r}, mmap_mode="r")
        model = ckmeans.KMeans(4, random_state=0).fit(X)
        print(model.cluster_sizes_.tolist(), (model.predict(X) == model.labels_).all())
        main(["fit", X.filename, "-k", "4", "--json"])
    """
    sizes, report = run_python(code, OPENBLAS_NUM_THREADS="1", CKMEANS_NUM_THREADS="2").splitlines()
    (tmp_path / "rows.npy").unlink()
    expected = (60 * KMeans(4, random_state=0).fit(part).cluster_sizes_).tolist()
    assert (sizes, json.loads(report)["sizes"]) == (f"{expected} True", expected)


@pytest.mark.parametrize("d, k", [(20, 5), (100, 130), (4, 40)])
def test_doing_without_the_quantised_copy_changes_no_bit(monkeypatch, d, k):
    X = blobs(2**24 // d + 1, d, k, dtype=np.float32)
    expected = bits(KMeans(k, init=X[:k], max_iter=3).fit(X))
    monkeypatch.setattr("ckmeans._estimators.base.memory_limit", lambda: 1000)
    assert bits(KMeans(k, init=X[:k], max_iter=3).fit(X)) == expected


@posix
def test_the_limit_of_a_control_group(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    for name, text in {"cgroup": "0::/a/b", "a/memory.max": "12345", "a/b/memory.max": "max"}.items():
        (tmp_path / name).write_text(text)
    assert _machine.memory_limit(str(tmp_path), str(tmp_path / "cgroup")) == 12345


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.insert(blobs(3000, 3, 4), 1, np.arange(3000), axis=1)
    X[::50, 2] = np.nan
    np.savetxt("rows.csv", X, delimiter=",", header="a,id,b,c")


@pytest.mark.parametrize("missing", ["skip", "mean"])
def test_the_command_gives_the_same_from_a_temporary_file(table, monkeypatch, capsys, missing):
    outputs = []
    for limit in (1e12, 1000):
        monkeypatch.setattr(spool, "memory_limit", lambda limit=limit: limit)
        assert main(["fit", "rows.csv", "-k", "4", "--missing", missing, "-o", "-", "--model", "model.npz"]) == 0
        assert main(["predict", "model.npz", "rows.csv"]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0] == outputs[1]


def test_a_full_disk_is_one_line(table, monkeypatch, capsys):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool, "memory_limit", lambda: 1000)
    monkeypatch.setattr(spool.tempfile, "TemporaryFile", Full)
    assert main(["fit", "rows.csv", "-k", "4"]) == 1
    error = capsys.readouterr().err
    assert (error.count("\n"), "No space left on device" in error, "TMPDIR" in error) == (1, True, True)
