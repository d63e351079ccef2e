"""Fast, exact k-means clustering."""

try:
    from ckmeans._machine import info
except ModuleNotFoundError as error:
    if not (error.name or "").startswith("ckmeans._core"):
        raise
    raise ImportError(
        f"{__path__[0]} has no compiled core. If that is a checkout, it hides any installed copy: "
        "start Python in another folder, or build it in place with `pip install -e .`"
    ) from error

from ckmeans._kmeans import KMeans
from ckmeans._progress import Progress
from ckmeans._version import __version__

__all__ = ["KMeans", "Progress", "__version__", "info"]
