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

from typing import TYPE_CHECKING, Any

from ckmeans._balanced import BalancedKMeans
from ckmeans._choose import Choice, choose_k
from ckmeans._kmeans import KMeans
from ckmeans._many import fit_many
from ckmeans._minibatch import MiniBatchKMeans
from ckmeans._online import OnlineKMeans
from ckmeans._progress import Progress
from ckmeans._version import __version__

if TYPE_CHECKING:
    from ckmeans._types import Path

__all__ = [
    "BalancedKMeans",
    "Choice",
    "KMeans",
    "MiniBatchKMeans",
    "OnlineKMeans",
    "Progress",
    "__version__",
    "choose_k",
    "fit_many",
    "info",
    "load",
]


def load(path: "Path") -> Any:
    """Opens a model that ``save`` wrote. Nothing in the file is run; a bad file raises a one-line ``ValueError``."""
    from ckmeans._saving import load  # which imports zipfile and json, too slow for every start

    return load(path)
