"""The rows, targets, weights and classes that an estimator is given.

scikit-learn's checks cost as much as a small fit. *Plain* input, which they would only turn into
float64, goes round them; all else meets their conversions, warnings and errors.
"""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from optmodels import validation
from optmodels.arrays import Array, Matrix, is_lazy, is_sparse, or_one
from optmodels.errors import InputError
from optmodels.frames import is_labelled, is_numeric


def plain_rows(X: Any) -> tuple[Matrix, list[str]] | None:
    """X in float64 and its column names, if it is a real array, CSR matrix or pandas frame."""
    names = []
    if _is_pandas(X, ndim=2):
        names = X.columns.tolist()
        if not (X.columns.is_unique and set(map(type, names)) == {str} and is_numeric(X)):
            return None
        X = X.to_numpy(np.float64)
    elif not (type(X) is np.ndarray or (is_sparse(X) and X.format == "csr")):
        return None
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        return None
    return X.astype(np.float64, copy=False), names


def plain_target(y: Any) -> Array | None:
    """y as an array, if it is a vector or series of finite numbers, or of NumPy's text."""
    if _is_pandas(y, ndim=1) and isinstance(y.dtype, np.dtype):
        y = y.to_numpy()
    if type(y) is not np.ndarray or y.ndim != 1:
        return None
    return y if y.dtype.kind in "biuU" or (y.dtype.kind == "f" and np.isfinite(y).all()) else None


def _is_pandas(value: Any, ndim: int) -> bool:
    return is_labelled(value) and not is_lazy(value) and value.ndim == ndim


def read_weights(sample_weight: Any, rows: int) -> Array | None:
    """One weight per row, for which a single number may stand."""
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    return validation.weights(sample_weight, rows)


def read_classes(
    y: Array, weights: Array | None, class_weight: Any
) -> tuple[Array, Array, Array, Array | None]:
    """The classes, their factors, each row's position among them, and the weights with those."""
    if y.dtype.kind not in "biufU":
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if 2 * len(classes) > len(y) or (y.dtype.kind == "f" and (classes % 1).any()):
        check_classification_targets(y)  # y looks like a regression's
    if class_weight is None:
        return classes, np.ones(len(classes)), codes, weights
    if isinstance(class_weight, dict):
        factors = _by_label(class_weight, classes.tolist())
    else:
        validation.choice("class_weight, if it is no dict,", class_weight, ["balanced"])
        sizes = np.bincount(codes, weights)
        factors = sizes[sizes > 0].mean() / or_one(sizes)
    return classes, factors, codes, factors[codes] * (1.0 if weights is None else weights)


def _by_label(class_weight: dict[Any, Any], labels: list[Any]) -> Array:
    """A fold may lack a class, so a strange key is a mistake only if some class has none."""
    strange = [key for key in class_weight if key not in labels]
    if strange and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight has the key {strange[0]!r}, but the classes are {labels}.")
    return np.array([validation.scalar("class_weight", class_weight.get(k, 1)) for k in labels])
