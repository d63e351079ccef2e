"""The table of jobs: what is timed, for which libraries, on which workloads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks import codebooks, quality, small
from benchmarks import libraries as lib
from benchmarks.libraries import Prepare
from benchmarks.workloads import WORKLOADS


@dataclass(frozen=True)
class Job:
    about: str
    libraries: dict[str, Prepare]  # the first is compared with the fastest of the rest
    workloads: tuple[str, ...] = tuple(WORKLOADS)
    returns_centers: bool = False
    seeded: bool = False  # if set, the call takes a seed and returns centers, and the results are means over seeds


def _estimators(prepare: Callable[..., lib.Timed], *peers: str) -> dict[str, Prepare]:
    return {name: partial(prepare, name) for name in ("ckmeans", *(peers or ("scikit-learn", "oneDAL")))}


_LLOYD = partial(lib.lloyd_estimator, "ckmeans")
_COSINE = lib.on_unit_rows(partial(_LLOYD, metric="cosine"))
_WIDE = ("table", "noise", "descriptors", "embeddings")
_VECTORS = ("descriptors", "embeddings", "tokens", "million")
_SETS = ("500000x8k5",)


JOBS = {
    "lloyd": Job(
        f"{lib.ITERATIONS} iterations from the same centers, plus labels",
        _estimators(lib.lloyd_estimator)
        | {
            "faiss": lib.lloyd_faiss,
            "SuperKMeans": partial(lib.lloyd_superkmeans, "f32"),
            "SuperKMeans-sq8": partial(lib.lloyd_superkmeans, "sq8"),
        },
        returns_centers=True,
    ),
    "predict": Job("labels of all rows", _estimators(lib.predict_estimator) | {"faiss": partial(lib.search_faiss, 1)}),
    "default": Job("a fit with only k given", _estimators(quality.estimator), seeded=True),
    "fast": Job(
        "effort='fast' against the defaults of the approximate libraries, plus labels",
        {
            "ckmeans": partial(quality.estimator, "ckmeans", effort="fast"),
            "faiss": quality.faiss_default,
            "SuperKMeans": quality.superkmeans_default,
            "MiniBatchKMeans": partial(quality.estimator, "MiniBatchKMeans"),
        },
        seeded=True,
    ),
    "best": Job(
        "effort='best' against breathing k-means and ten restarts",
        {
            "ckmeans": partial(quality.estimator, "ckmeans", effort="best"),
            "bkmeans": quality.breathing,
            "scikit-learn": partial(quality.estimator, "scikit-learn", n_init=10),
        },
        ("pixels", "points", "table", "noise"),
        seeded=True,
    ),
    "vectors": Job(
        "a fit of wide rows with only k given, against faiss's e-means",
        {"ckmeans": partial(quality.estimator, "ckmeans"), "e-means": quality.e_means},
        _VECTORS,
        seeded=True,
    ),
    "vectors-fast": Job(
        "effort='fast' against SuperKMeans's tree, plus labels from either of its methods",
        {
            "ckmeans": partial(quality.estimator, "ckmeans", effort="fast"),
            "tree": partial(quality.superkmeans_tree, "assign"),
            "tree-pruned": partial(quality.superkmeans_tree, "assign_training_points"),
        },
        _VECTORS,
        seeded=True,
    ),
    "vectors-best": Job(
        "effort='best' against 25 passes of e-means",
        {
            "ckmeans": partial(quality.estimator, "ckmeans", effort="best"),
            "e-means": partial(quality.e_means, nepochs=25),
        },
        _VECTORS,
        seeded=True,
    ),
    "one-column": Job(
        "the exact optimum",
        {
            "ckmeans": partial(quality.estimator, "ckmeans"),
            "ckmeans-1d-dp": quality.exact_ckmeans_1d_dp,
            "fast1dkmeans": quality.exact_fast1dkmeans,
        },
        ("1000000x1k16:float64",),
        seeded=True,
    ),
    "balanced": Job(
        "clusters of equal size",
        {name: partial(quality.balanced, name) for name in ("ckmeans", "k-means-constrained")},
        ("table:20000k50",),
        seeded=True,
    ),
    "shards": Job(
        "clusters of equal size from wide rows",
        {"ckmeans": partial(quality.balanced, "ckmeans"), "e-means": quality.balanced_e_means},
        ("descriptors:100000k256", "descriptors", "embeddings:50000k128"),
        seeded=True,
    ),
    **{
        f"codebooks-{parts}": Job(
            f"a product quantiser of {parts} codebooks by fit_many with effort='fast', plus the codes",
            {"ckmeans": partial(codebooks.ckmeans, parts), "faiss": partial(codebooks.faiss, parts)},
            (workload,),
            seeded=True,
        )
        for parts, workload in ((16, "descriptors:100000k256"), (48, "embeddings:50000k256"))
    },
    "columns": Job(
        "each column on its own, by fit_many with effort='fast'",
        {"ckmeans": partial(codebooks.ckmeans, None), "flash1dkmeans": codebooks.flash1dkmeans},
        ("embeddings:3072k16",),
        seeded=True,
    ),
    "choose-k": Job(
        "fits and scores for k from 2 to 20",
        {"ckmeans": quality.choose_k_ckmeans, "scikit-learn": quality.choose_k_sklearn},
        ("table:100000k20",),
        seeded=True,
    ),
    "transform": Job("all distances, in float64", _estimators(lib.transform_estimator, "scikit-learn")),
    "nearest": Job(
        "the 8 nearest centers", {"ckmeans": partial(lib.nearest_ckmeans, 8), "faiss": partial(lib.search_faiss, 8)}
    ),
    "frame": Job(
        "the lloyd job on a pandas data frame",
        {name: lib.on_a_frame(prepare) for name, prepare in _estimators(lib.lloyd_estimator).items()},
    ),
    "weights": Job("the lloyd job with weights", _estimators(lib.weighted_estimator, "scikit-learn")),
    "sparse": Job(
        "the lloyd job on sparse rows",
        _estimators(lib.lloyd_estimator, "scikit-learn"),
        ("texts",),
        returns_centers=True,
    ),
    "threads": Job("the lloyd job", {"ckmeans": _LLOYD, "one-thread": partial(_LLOYD, n_threads=1)}),
    "cosine": Job(
        "the lloyd job on unit rows",
        {"ckmeans": _COSINE, "faiss": lib.on_unit_rows(partial(lib.lloyd_faiss, spherical=True))},
        _WIDE,
    ),
    "cosine-cost": Job(
        "the lloyd job on unit rows", {"ckmeans": _COSINE, "euclidean": lib.on_unit_rows(_LLOYD)}, _WIDE
    ),
    "manhattan": Job(
        "the lloyd job with medians",
        {"ckmeans": partial(_LLOYD, metric="manhattan"), "pyclustering": lib.kmedians_pyclustering},
        ("points", "table", "noise"),
    ),
    "one-row": Job("predict", {"ckmeans": small.predict_ckmeans, "faiss": small.predict_faiss}, ("1000x16k16",)),
    "iris": Job("a fit from k-means++", {"ckmeans": small.fit_ckmeans, "OpenCV": small.fit_opencv}, ("iris",)),
    "iris-default": Job(
        "a fit with only k given", _estimators(quality.estimator, "scikit-learn"), ("iris",), seeded=True
    ),
    "loop": Job(
        "1,000 data sets of 500 rows, one after another",
        {"ckmeans": partial(small.in_a_loop, small.fit_ckmeans), "OpenCV": partial(small.in_a_loop, small.fit_opencv)},
        _SETS,
    ),
    "loop-threads": Job(
        "the same sets from two Python threads",
        {"ckmeans": small.from_two_threads, "loop": partial(small.in_a_loop, small.fit_ckmeans)},
        _SETS,
    ),
    "fit-many": Job(
        "the same sets through fit_many",
        {"ckmeans": small.through_fit_many, "loop": partial(small.in_a_loop, small.fit_ckmeans)},
        _SETS,
    ),
    "import": Job(
        "a new interpreter that imports the package",
        {name: partial(small.importing, name) for name in ("ckmeans", "numpy")},
        ("iris",),
    ),
}
