"""scikit-learn's estimator protocol. scikit-learn itself is imported only by calls that come from it."""

from __future__ import annotations

import copy
import functools
import inspect
import sys
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    from ckmeans._types import Array


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name where that is not loaded."""


def sklearn_class(name: str, otherwise: type[Exception]) -> Any:
    """scikit-learn's own error or warning if the program has it loaded, since it may be catching that."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


@functools.cache
def defaults_of(constructor: Callable[..., None]) -> dict[str, Any]:
    """An estimator's parameters, in the constructor's order."""
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    return {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}


class Estimator:
    """Parameters, cloning, tags, output containers and the routing of weights."""

    _weighted_methods: ClassVar[tuple[str, ...]] = ("fit", "score")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name."""
        return {name: getattr(self, name) for name in defaults_of(type(self).__init__)}

    def set_params(self, **params: Any) -> Self:
        """Changes parameters. A fitted model goes on predicting as it was fitted."""
        known = defaults_of(type(self).__init__)
        for name in params.keys() - known.keys():
            raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}; it has {', '.join(known)}")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        return self._clones(1)[0]

    def _clones(self, count: int) -> list[Self]:
        """Unfitted copies, which share nothing that could change."""
        cls = type(self)
        template = vars(cls(**self.get_params()))
        template |= {
            name: vars(self)[name] for name in ("_sklearn_output_config", "_weight_requests") if name in vars(self)
        }
        changeable = {
            name: value for name, value in template.items() if not isinstance(value, str | int | float | None)
        }
        clones = [cls.__new__(cls) for _ in range(count)]
        for clone in clones:
            clone.__dict__ = template | copy.deepcopy(changeable) if changeable else template.copy()
        return clones

    def __repr__(self) -> str:
        defaults = defaults_of(type(self).__init__)
        with np.printoptions(threshold=8, edgeitems=2):
            shown = {name: " ".join(repr(value).split()) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "cluster_centers_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type="clusterer",
            input_tags=InputTags(sparse=getattr(self, "metric", None) != "manhattan"),
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float64", "float32"]),
        )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names for the columns of ``transform``: ``kmeans0``, ``kmeans1`` and so on."""
        state = self._fitted_state()
        k, columns = np.shape(state["cluster_centers_"])
        if input_features is not None:
            if "feature_names_in_" in state and list(input_features) != list(state["feature_names_in_"]):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != columns:
                raise ValueError(f"input_features should have length equal to the number of columns, {columns}")
        return np.array([f"{type(self).__name__.lower()}{center}" for center in range(k)], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Makes ``transform`` return a ``"pandas"`` or ``"polars"`` data frame, or (``"default"``) an array."""
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(f"transform must be 'default', 'pandas' or 'polars', not {transform!r}")
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}
        return self

    def _in_container(self, distances: Array, X: Any) -> Any:
        container = self.__dict__.get("_sklearn_output_config", {}).get("transform")
        if container is None and "sklearn" in sys.modules:
            container = sys.modules["sklearn"].get_config()["transform_output"]
        if container == "pandas":
            import pandas

            index = X.index if isinstance(X, pandas.DataFrame) else None
            return pandas.DataFrame(distances, index=index, columns=self.get_feature_names_out(), copy=False)
        if container == "polars":
            import polars

            return polars.DataFrame(distances, schema=self.get_feature_names_out().tolist(), orient="row")
        return distances

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under scikit-learn's metadata routing: whether ``fit`` gets the weights, or under which name."""
        return self._request_weights("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """The same for ``score``."""
        return self._request_weights("score", sample_weight)

    def _request_weights(self, method: str, alias: bool | str | None) -> Self:
        self._weight_requests = {**self.__dict__.get("_weight_requests", {}), method: alias}
        return self

    def get_metadata_routing(self) -> Any:
        """What scikit-learn's routers ask for."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in self._weighted_methods:
            alias = self.__dict__.get("_weight_requests", {}).get(method)
            getattr(routing, method).add_request(param="sample_weight", alias=alias)
        return routing

    def _fitted_state(self) -> dict[str, Any]:
        """The attributes at one moment. Learning changes them in one step, so those in a copy belong together."""
        state = self.__dict__.copy()
        if "cluster_centers_" not in state:
            error = sklearn_class("NotFittedError", NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet; call fit first")
        return state
