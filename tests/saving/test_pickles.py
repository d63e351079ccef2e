"""The pickles of release 0.1.0 still open, and new pickles name no private module."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import ckmeans
from ckmeans._estimators.sklearn_api import NotFittedError
from tests.support import MODELS, iris, run_python

OLD = MODELS / "pickles-0.1"


def in_a_new_process(load, expression):
    """Evaluates ``expression`` on ``loaded``, in a process where unpickling is the first thing to import ckmeans."""
    code = f"""
        import pathlib, pickle
        loaded = {load}
        import ckmeans
        print({expression})
    """
    return run_python(code)


@pytest.mark.parametrize(
    "name, expression, expected",
    [
        ("KMeans", "loaded.cluster_centers_.tolist()", [[1.0, 10.0], [9.0, 90.0]]),
        ("BalancedKMeans", "loaded.size_min", [1, 3]),
        ("MiniBatchKMeans", "loaded.partial_fit([[4]]).cluster_centers_.tolist()", [[2.0], [9.0]]),
        ("OnlineKMeans", "loaded.partial_fit([[1, 0]] * 18).cluster_weights_.tolist()", [20.0]),
        ("Choice", "[loaded.k, *loaded.model.predict([[39]]).tolist()]", [3, 2]),
        ("Table", "[loaded.values.tolist(), loaded.other]", [[[1.0], [2.0]], {"kind": ["a", "b"]}]),
        ("Progress", "[loaded.phase, loaded.iteration]", ["lloyd", 1]),
    ],
)
def test_a_pickle_of_0_1_opens_in_a_new_process(name, expression, expected):
    load = f"pickle.loads(pathlib.Path({str(OLD / f'{name}.pkl')!r}).read_bytes())"
    assert in_a_new_process(load, f"type(loaded) is ckmeans.{name}, {expression}") == f"True {expected}"


def test_a_stream_that_0_1_saved_with_joblib_keeps_its_buffered_rows():
    load = f"__import__('joblib').load({str(OLD / 'stream.joblib')!r})"
    assert in_a_new_process(load, "loaded._sample[0].shape[0], loaded.cluster_weights_.sum()") == "8 8.0"


def test_the_task_behind_the_lazy_labels_of_a_dask_fit_of_0_1_still_runs():
    """The file holds the task without its graph, because Dask's own classes change between its releases."""
    task = pickle.loads((OLD / "dask-task.pkl").read_bytes())  # centers (0, 0) and (4, 100), scale (1, 100)
    assert task(np.array([[0.0, 100.0], [4.0, 0.0]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    "module, name, expected",
    [
        ("_choose", "choose_k", ckmeans.choose_k),
        ("_machine", "info", ckmeans.info),
        ("_many", "fit_many", ckmeans.fit_many),
        ("_model", "Model.predict", ckmeans.KMeans.predict),
        ("_model", "Model.to_online", ckmeans.KMeans.to_online),
        ("_protocol", "Estimator.get_params", ckmeans.KMeans.get_params),
        ("_protocol", "NotFittedError", NotFittedError),
        ("_saving", "load", ckmeans.load),
        ("_stream", "Stream.partial_fit", ckmeans.OnlineKMeans.partial_fit),
        ("_tables", "read_table", ckmeans.read_table),
    ],
)
def test_the_functions_and_errors_that_0_1_pickled_by_name_are_found(module, name, expected):
    assert pickle.loads(pickle.PROTO + b"\4" + f"cckmeans.{module}\n{name}\n.".encode()) is expected


def test_new_pickles_name_only_the_package_itself():
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    dated = pd.DataFrame(iris(), columns=pd.date_range("2020-01-01", periods=4))
    public = [getattr(ckmeans, name) for name in ckmeans.__all__ if name != "plot"]
    stream = ckmeans.OnlineKMeans(3).partial_fit(dated[:5])  # it holds buffered rows, and labels that are not text
    Recorder(io.BytesIO(pickle.dumps([*public, stream, NotFittedError()]))).load()
    assert {module for module in modules if module.startswith("ckmeans")} == {"ckmeans"}
    assert in_a_new_process(f"pickle.loads({pickle.dumps(stream)!r})", "loaded._column_labels[0]") == "2020-01-01"


def test_the_old_names_import_nothing_that_is_lazy():
    load = f"pickle.loads(pathlib.Path({str(OLD / 'KMeans.pkl')!r}).read_bytes())"
    lazy = {f"ckmeans.{name}" for name in ("_choose_k", "_saving", "_tables", "_dask", "_input.column_labels", "plot")}
    assert in_a_new_process(load, f"{lazy} & __import__('sys').modules.keys()") == "set()"
