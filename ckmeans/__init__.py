"""Fast, exact k-means clustering."""

try:
    from ckmeans._machine import info
except ImportError as error:
    if error.name != "ckmeans._core":
        raise
    raise ImportError(
        f"{__path__[0]} has no compiled core. If that is a checkout, it hides any installed copy: "
        "start Python in another folder, or build it in place with `pip install -e .`"
    ) from error

import importlib
from typing import TYPE_CHECKING, Any

from ckmeans._estimators.balanced import BalancedKMeans
from ckmeans._estimators.fit_many import fit_many
from ckmeans._estimators.kmeans import KMeans
from ckmeans._estimators.minibatch import MiniBatchKMeans
from ckmeans._estimators.online import OnlineKMeans
from ckmeans._progress import Progress
from ckmeans._version import __version__

if TYPE_CHECKING:
    from ckmeans import plot
    from ckmeans._choose_k.choice import Choice, choose_k
    from ckmeans._saving.model_file import load
    from ckmeans._tables import Table, read_table

__all__ = [
    "BalancedKMeans", "Choice", "KMeans", "MiniBatchKMeans", "OnlineKMeans", "Progress", "Table", "__version__",
    "choose_k", "fit_many", "info", "load", "plot", "read_table",
]  # fmt: skip
# Imported on first use, to keep `import ckmeans` quick.
_HOMES = {
    "Choice": "_choose_k.choice",
    "choose_k": "_choose_k.choice",
    "load": "_saving.model_file",
    "Table": "_tables",
    "read_table": "_tables",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'ckmeans' has no attribute {name!r}")
        module = importlib.import_module(f"ckmeans.{_HOMES.get(name, name)}")
        return getattr(module, name) if name in _HOMES else module
