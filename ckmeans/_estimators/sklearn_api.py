"""scikit-learn's estimator protocol. scikit-learn itself is imported only by calls that come from it."""

import copy
import sys
from typing import Any, ClassVar, Self

import numpy as np

from ckmeans._core.data.metric import METRICS
from ckmeans._input.parameters import parameter_defaults
lazy from ckmeans._types import Array

# The attributes that `set_output` and `set_*_request` write. A clone keeps them, although they are not parameters.
_SKLEARN_SETTINGS = ("_sklearn_output_config", "_weight_requests")

_DENSE_ONLY = [name for name, rules in METRICS.items() if rules.l1]


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name when scikit-learn is not loaded."""


def sklearn_class(name: str, otherwise: type[Exception]) -> Any:
    """Returns scikit-learn's error or warning called ``name`` if that is loaded, since the program may catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


class SklearnEstimator:
    """Implements parameters, cloning, tags, output containers and the routing of weights, as scikit-learn expects."""

    _weighted_methods: ClassVar[tuple[str, ...]] = ("fit", "score")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name."""
        return {name: getattr(self, name) for name in parameter_defaults(type(self).__init__)}

    def set_params(self, **params: Any) -> Self:
        """Changes parameters. A fitted model goes on predicting as it was fitted."""
        known = parameter_defaults(type(self).__init__)
        if unknown := params.keys() - known.keys():
            raise ValueError(
                f"Invalid parameter {unknown.pop()!r} for {type(self).__name__}; it has {', '.join(known)}"
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        return self._clones(1)[0]

    def _clones(self, count: int) -> list[Self]:
        """Returns unfitted copies that share no mutable value. The constructor runs only once for all of them."""
        cls = type(self)
        template = vars(cls(**self.get_params()))
        template |= {name: vars(self)[name] for name in _SKLEARN_SETTINGS if name in vars(self)}
        mutable = {name: value for name, value in template.items() if not isinstance(value, str | int | float | None)}
        clones = [cls.__new__(cls) for _ in range(count)]
        for clone in clones:
            clone.__dict__ = template | copy.deepcopy(mutable) if mutable else template.copy()
        return clones

    def __repr__(self) -> str:
        defaults = parameter_defaults(type(self).__init__)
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
            input_tags=InputTags(sparse=getattr(self, "metric", None) not in _DENSE_ONLY),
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

    def _wrap_output(self, distances: Array, X: Any) -> Any:
        """Puts the result of ``transform`` in the container that ``set_output`` or scikit-learn's config asks for."""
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
        """Under scikit-learn's metadata routing: whether ``score`` gets the weights, or under which name."""
        return self._request_weights("score", sample_weight)

    def _request_weights(self, method: str, alias: bool | str | None) -> Self:
        self._weight_requests = {**self.__dict__.get("_weight_requests", {}), method: alias}
        return self

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn's meta-estimators which methods want ``sample_weight``."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in self._weighted_methods:
            alias = self.__dict__.get("_weight_requests", {}).get(method)
            getattr(routing, method).add_request(param="sample_weight", alias=alias)
        return routing

    def _fitted_state(self) -> dict[str, Any]:
        """Returns a copy of the attributes, or raises ``NotFittedError``.

        A fit replaces the attributes in one step, so the copy is consistent even while another thread is fitting.
        """
        state = self.__dict__.copy()
        if "cluster_centers_" not in state:
            error = sklearn_class("NotFittedError", NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet; call fit first")
        return state
