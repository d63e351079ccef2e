"""Fast, exact k-means clustering."""

try:
    from ckmeans._machine import info
except ImportError as error:
    if error.name != "ckmeans._core.library":
        raise
    raise ImportError(
        f"{__path__[0]} has no compiled core. If that is a checkout, it hides any installed copy: "
        "start Python in another folder, or build it in place with `pip install -e .`"
    ) from error

import sys

from ckmeans._estimators.balanced import BalancedKMeans
from ckmeans._estimators.fit_many import fit_many
from ckmeans._estimators.kmeans import KMeans
from ckmeans._estimators.minibatch import MiniBatchKMeans
from ckmeans._estimators.online import OnlineKMeans, ToOnlineMixin
from ckmeans._estimators.sklearn_api import NotFittedError, SklearnEstimator
from ckmeans._estimators.streaming import StreamingModel
from ckmeans._progress import Progress
from ckmeans._state import ESTIMATORS, SeedBuffer
from ckmeans._version import __version__

# These are imported on first use, to keep `import ckmeans` quick. Only pickles ask for OpaqueLabel.
lazy from ckmeans import plot
lazy from ckmeans._choose_k.choice import Choice, choose_k
lazy from ckmeans._input.column_labels import OpaqueLabel as OpaqueLabel
lazy from ckmeans._saving import load
lazy from ckmeans._tables import Table, read_table

__all__ = [
    "BalancedKMeans", "Choice", "KMeans", "MiniBatchKMeans", "OnlineKMeans", "Progress", "Table", "__version__",
    "choose_k", "fit_many", "info", "load", "plot", "read_table",
]  # fmt: skip

ESTIMATORS.update({cls.__name__: cls for cls in (BalancedKMeans, KMeans, OnlineKMeans, MiniBatchKMeans)})

# A pickle refers to a class or function by its `__module__`. Naming this package there keeps pickles valid when a
# private module moves. The lazily imported modules do the same for their own names.
for _pickled in (*ESTIMATORS.values(), Progress, SeedBuffer, NotFittedError, fit_many, info):
    _pickled.__module__ = __name__

# Pickles made by release 0.1.0 look for their classes in private modules such as `ckmeans._kmeans`. Each of those names
# is an alias of this package. The pickles also use other names for a stream's buffer and for the base classes.
_MODULES_OF_0_1 = ("balanced", "choose", "kmeans", "many", "minibatch", "model", "online", "protocol", "stream")
sys.modules.update({f"ckmeans._{name}": sys.modules[__name__] for name in _MODULES_OF_0_1})
Waiting, Estimator, Model, Stream = SeedBuffer, SklearnEstimator, ToOnlineMixin, StreamingModel


def __dir__() -> list[str]:
    return __all__
