"""Turn what users pass into clean, read-only float64 data, or say what is wrong with it."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from optmodels.arrays import Array, Matrix, dense, is_lazy, is_mapped, is_sparse, read_only
from optmodels.errors import InputError

# Sizes between the reciprocal of this and this can be squared and multiplied within float64.
MAX_MAGNITUDE = 1e75


def require_in_memory(name: str, value: Any, way_out: str = "") -> None:
    if is_lazy(value):
        raise InputError(
            f"{name} is a Dask collection, which is never pulled into memory unasked. {way_out}"
            f"If it fits, pass {name}.compute()."
        )


def as_array(name: str, value: Any) -> Array:
    """`value` as an array of its own type."""
    require_in_memory(name, value)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries; drop or fill them.")
    try:
        return np.asarray(dense(value))
    except ValueError as error:
        raise InputError(f"{name} is ragged: its rows differ in length.") from error


def numbers(name: str, value: Any) -> Array:
    """`value` as a float64 array, copied only if it must be."""
    array = as_array(name, value)
    if array.dtype == np.float64:
        return array
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex; it must be real.")
    if array.dtype.kind == "O":
        for kind in set(map(type, array.flat)):
            if issubclass(kind, str | bytes | complex) or not hasattr(kind, "__float__"):
                raise InputError(
                    f"{name} must hold real numbers and no missing values, not {kind.__name__}."
                )
    elif array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    return array.astype(np.float64)


def require_finite(name: str, array: Matrix, coding: Any = None) -> None:
    """`coding` is that of the frame which the array came from, if it did."""
    values = array.data if is_sparse(array) else array
    if (first := _first_not_finite(values)) is None:
        return
    place = [axis[first[0]] for axis in array.tocoo().coords] if is_sparse(array) else first
    what = "NaN" if np.isnan(values[tuple(first)]) else "an infinite value"
    if coding is not None:
        what = "a missing value" if what == "NaN" else what
        raise InputError(
            f"{name}'s column {coding.names[place[1]]!r} has {what} in row {place[0]}; "
            "drop or fill it."
        )
    raise InputError(f"{name} contains {what} at {[int(i) for i in place]}; it must be finite.")


def _first_not_finite(values: Array) -> Any:
    if values.size < 2**20:
        return None if np.isfinite(values).all() else np.argwhere(~np.isfinite(values))[0]
    lines = values.T if (flip := values.ndim == 2 and values.flags.f_contiguous) else values
    for start in range(0, len(lines), height := 2**19 * len(lines) // lines.size + 1):
        if not (finite := np.isfinite(lines[start : start + height])).all():
            first = np.argwhere(~finite)[0]
            first[0] += start
            return first[::-1] if flip else first
    return None


def require_moderate(name: str, size: float) -> None:
    """Refuse data whose squares would overflow or vanish."""
    if not 1 / MAX_MAGNITUDE <= (size or 1.0) <= MAX_MAGNITUDE:
        raise InputError(
            f"{name} is on a scale outside {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}; rescale it."
        )


def matrix(name: str, value: Any) -> Matrix:
    """A finite, contiguous float64 matrix, or a canonical CSR array."""
    require_finite(name, X := _clean(name, value))
    return X


def unread_matrix(name: str, value: Any) -> Matrix:
    """The same for a `Design`, which finds any entry that is not finite, and reads a memory map as
    it is."""
    return stored_matrix(name, value) if is_mapped(value) else _clean(name, value)


def stored_matrix(name: str, value: Any) -> Matrix:
    """The same, but any array of real numbers stays in its own type and layout."""
    real = isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim == 2
    if real and value.size and not np.ma.isMaskedArray(value):
        return read_only(np.asarray(value))
    return _clean(name, value)


def _clean(name: str, value: Any) -> Matrix:
    X: Any = value if is_sparse(value) else numbers(name, value)
    if X.ndim != 2:
        hint = (
            " For one feature use x[:, None] or x.to_frame(); for one row, x[None, :]."
            if X.ndim == 1
            else ""
        )
        raise InputError(f"{name} must be 2-D, rows by columns, but has shape {X.shape}.{hint}")
    if 0 in X.shape:
        raise InputError(f"{name} has no {'columns' if X.shape[0] else 'rows'}: shape {X.shape}.")
    if is_sparse(X):
        from scipy.sparse import csr_array

        if X.dtype.kind == "c":
            raise InputError(f"{name} is complex; it must be real.")
        X = csr_array(X if X.format == "csr" else X.astype(np.float64))
        parts = X.data, X.indices, X.indptr
        plain = all(part.flags.c_contiguous and part.flags.writeable for part in parts)
        if not (plain and X.dtype == np.float64 and X.has_canonical_format):
            X = csr_array((X.data.astype(np.float64), X.indices.copy(), X.indptr.copy()), X.shape)
            X.sum_duplicates()
    else:
        X = read_only(X if X.flags.forc and X.flags.aligned else np.array(X, order="C"))
    return X


def per_row(name: str, array: Array, rows: int, *, several: bool = False) -> Array:
    """Check that `array` has one entry (or with `several`, one row of entries) per row of X."""
    if array.ndim == 2 and array.shape[1] == 1 and not several:
        array = array[:, 0]
    if array.ndim not in ((1, 2) if several else (1,)) or 0 in array.shape[1:]:
        kind = "a vector or a matrix" if several else "a vector"
        raise InputError(f"{name} must be {kind} with {rows} rows, but has shape {array.shape}.")
    if len(array) != rows:
        raise InputError(f"{name} has {len(array)} rows, but {rows} are needed.")
    return array


def vector(name: str, value: Any, rows: int, *, several: bool = False) -> Array:
    """A finite float64 copy with one entry per row."""
    array = per_row(name, numbers(name, value), rows, several=several)
    largest = float(np.abs(array).max(initial=0.0))
    if not math.isfinite(largest):
        require_finite(name, array)
    require_moderate(name, largest)
    return read_only(array.copy())


def counts(value: Any, rows: int, name: str = "sample_weight") -> Array:
    array = vector(name, value, rows)
    if array.min() < 0:
        raise InputError(f"{name} is negative at row {array.argmin()}; weights must be ≥ 0.")
    return array


def weights(value: Any, rows: int, name: str = "sample_weight") -> Array | None:
    if value is None:
        return None
    array = counts(value, rows, name)
    if not array.any():
        raise InputError(f"{name} is zero in every row; at least one weight must be positive.")
    return array


def labels(value: Any, rows: int, name: str = "y") -> tuple[Array, Array]:
    """The sorted classes of `y`, and each row's position among them."""
    y = per_row(name, as_array(name, value), rows)
    if y.dtype.kind in "fc":
        require_finite(name, numbers(name, y))
    if y.dtype.kind == "U" and isinstance(value, list | tuple):
        _comparable(name, np.array(value, dtype=object))  # NumPy turns 1 and NaN into text
    return np.unique(_comparable(name, y), return_inverse=True)


def _comparable(name: str, y: Array) -> Array:
    if y.dtype.kind == "O":
        try:
            if all(label is not None and label == label for label in sorted(set(y.flat))):
                return y
        except TypeError:
            pass
        raise InputError(f"{name} has missing labels, or labels of types that cannot be compared.")
    return y


def bound(name: str, value: Any, columns: int, side: int) -> Array:
    """A lower (side −1) or upper (+1) limit for each column; None is no limit."""
    if value is None:
        return read_only(np.full(columns, side * np.inf))
    array = numbers(name, value)
    if array.shape not in ((), (columns,)):
        raise InputError(f"{name} must be one number or {columns}, but has shape {array.shape}.")
    if np.isnan(array).any() or (array == -side * np.inf).any():
        raise InputError(
            f"{name} contains NaN or {-side * np.inf}; for no limit use {side * np.inf}."
        )
    return read_only(np.full(columns, array))


def scalar(name: str, value: Any, *, least: float = 0.0, strict: bool = False) -> float:
    """A finite number that is at least (with `strict`, above) `least`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {value!r}.")
    if value < least or (strict and value == least):
        rule = f"be {'above' if strict else 'at least'} {least:g}"
        if least == 0:
            rule = "be positive" if strict else "not be negative"
        raise InputError(f"{name} must {rule}, but is {value!r}.")
    return float(value)


def share(name: str, value: Any, *, strict: bool = False) -> float:
    """A number in [0, 1], or with `strict` in (0, 1)."""
    number = scalar(name, value, strict=strict)
    if number > 1 or (strict and number == 1):
        raise InputError(f"{name} must be between 0 and 1, but is {value!r}.")
    return number


def offsets(value: Any, rows: int, classes: int) -> Array:
    """An offset for each row and class, as one row per class."""
    array = vector("offset", value, rows, several=True).reshape(rows, -1)
    if array.shape[1] != classes:
        raise InputError(
            f"offset needs {classes} columns, one per class, but has {array.shape[1]}."
        )
    return np.ascontiguousarray(array.T)


def integer(name: str, value: Any, *, least: int = 1) -> int:
    if not scalar(name, value, least=least).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value
