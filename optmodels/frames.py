"""Data frames as matrices: columns are coded as R's `model.matrix` codes them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Matrix, is_lazy
from optmodels.errors import InputError

# The matrix is sparse once it has this many indicator columns, and this many for each source.
MANY_LEVELS, SPARSE_RATIO = 200, 20


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns")


def is_labelled(value: Any) -> bool:
    """Whether this is a pandas series or frame, whose rows have labels."""
    return hasattr(type(value), "iloc")


def column_names(X: Any) -> tuple[Any, ...] | None:
    return tuple(wrapped("y", X).columns) if is_frame(X) else None


def wrapped(name: str, frame: Any) -> Any:
    """A pandas, polars or Arrow frame behind narwhals' one interface."""
    import narwhals.stable.v2 as nw
    from narwhals.exceptions import DuplicateError

    validation.require_in_memory(name, frame)
    try:
        return nw.from_native(frame, eager_only=True)
    except DuplicateError:
        ((twice, _),) = Counter(frame.columns).most_common(1)
        raise InputError(f"{name} has more than one column named {twice!r}.") from None
    except TypeError as error:
        raise InputError(
            f"{name} must be a frame in memory, not a {type(frame).__name__}; collect it first."
        ) from error


@dataclass(frozen=True)
class Coding:
    """How a frame's columns become a matrix's; it is learnt once, and kept for prediction.

    Attributes
    ----------
    sources
        The frame's column names.
    levels
        The values of each string or categorical column. Each level gets an indicator column but
        for the first, which the intercept stands for.
    whole
        Without an intercept, the one such column whose first level gets an indicator too.
    """

    sources: tuple[Any, ...]
    levels: dict[Any, tuple[Any, ...]]
    whole: Any = None

    @classmethod
    def learn(cls, name: str, frame: Any, intercept: bool) -> "Coding":
        import narwhals.stable.v2 as nw

        table, levels = wrapped(name, frame), {}
        for source, kind in () if is_numeric(frame) else table.schema.items():
            if kind in (nw.String, nw.Categorical, nw.Enum):
                levels[source] = _levels(name, table.get_column(source))
        return cls.of(name, tuple(table.columns), levels, intercept)

    @classmethod
    def of(
        cls, name: str, sources: tuple[Any, ...], levels: dict[Any, Any], intercept: bool
    ) -> "Coding":
        coding = cls(sources, levels, None if intercept else next(iter(levels), None))
        renamed = levels or set(map(type, sources)) != {str}
        if renamed and len(set(names := coding.names)) < len(names):
            ((twice, _),) = Counter(names).most_common(1)
            raise InputError(f"{name} would have two columns named {twice!r}; rename one.")
        return coding

    def indicated(self, source: Any) -> tuple[Any, ...]:
        """The levels that have a column."""
        return self.levels[source][source != self.whole :]

    @property
    def widths(self) -> list[int]:
        return [len(self.indicated(s)) if s in self.levels else 1 for s in self.sources]

    @property
    def names(self) -> list[str]:
        """The matrix's column names: "size", "colour[red]"."""
        names = []
        for source in self.sources:
            if source in self.levels:
                names += [f"{source}[{level}]" for level in self.indicated(source)]
            else:
                names.append(str(source))
        return names

    def places(self, name: str, given: Any) -> list[int]:
        """Where each source is among another frame's column names."""
        place = {source: j for j, source in enumerate(given)}
        if missing := [source for source in self.sources if source not in place]:
            raise InputError(
                f"{name} lacks the column {missing[0]!r}, which the model was fitted on."
            )
        return [place[source] for source in self.sources]

    def apply(self, name: str, frame: Any) -> Matrix:
        """The matrix, whose numbers are still to be checked. Columns are found by name."""
        table = wrapped(name, frame)
        if tuple(table.columns) != self.sources:
            table = table[:, self.places(name, table.columns)]
        if not self.levels and is_numeric(native := table.to_native()):
            return native.to_numpy(np.float64) if is_labelled(native) else table.to_numpy()
        n, widths = len(table), self.widths
        starts, p = np.cumsum([0, *widths]), sum(widths)
        sparse = p > max(MANY_LEVELS + len(widths), SPARSE_RATIO * len(widths))
        values = np.zeros((n, len(widths) if sparse else p), order="F")
        places = np.tile(starts[:-1], (n, 1)) if sparse else None
        for j, (source, column) in enumerate(zip(self.sources, table.iter_columns(), strict=True)):
            if source not in self.levels:
                values[:, j if sparse else starts[j]] = _numbers(name, column)
                continue
            codes = _codes(name, column, self.levels[source]) - (source != self.whole)
            rows = np.flatnonzero(codes >= 0)
            if places is None:
                values[rows, starts[j] + codes[rows]] = 1.0
            else:
                values[rows, j], places[rows, j] = 1.0, starts[j] + codes[rows]
        if places is None:
            return values
        from scipy.sparse import csr_array

        rows, kept = np.nonzero(values)
        return csr_array((values[rows, kept], (rows, places[rows, kept])), (n, p))


def is_numeric(frame: Any) -> bool:
    """Whether the frame's own library turns it into numbers in one step."""
    if is_labelled(frame):
        return all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in {*frame.dtypes})
    kinds = {*wrapped("X", frame).schema.values()}
    return all(kind.is_float() or kind.is_integer() for kind in kinds)


def _require_complete(name: str, column: Any) -> None:
    if column.null_count():
        row = int(np.argmax(column.is_null().to_numpy()))
        raise InputError(
            f"{name}'s column {column.name!r} has a missing value in row {row}; drop or fill it."
        )


def _numbers(name: str, column: Any) -> Array:
    """Missing numbers become NaN, which the matrix's own check finds."""
    what = f"{name}'s column {column.name!r}"
    if column.dtype.is_nested():
        raise InputError(f"{what} must hold real numbers, not values of type {column.dtype}.")
    if (values := column.to_numpy()).dtype.kind not in "biuf":
        _require_complete(name, column)
    return validation.numbers(what, values)


def _levels(name: str, column: Any) -> tuple[Any, ...]:
    """The values that occur: in the declared order if there is one, and otherwise sorted."""
    import narwhals.stable.v2 as nw

    _require_complete(name, column)
    present = set(column.unique().to_list())
    if column.dtype == nw.Enum:
        return tuple(level for level in column.dtype.categories if level in present)
    if str(getattr(column.to_native(), "dtype", "")) == "category":
        return tuple(level for level in column.cat.get_categories().to_list() if level in present)
    if len(set(map(type, present))) > 1:
        raise InputError(f"{name}'s column {column.name!r} mixes text with other values.")
    return tuple(sorted(present))


def _codes(name: str, column: Any, levels: tuple[Any, ...]) -> Array:
    place = {level: code for code, level in enumerate(levels)}
    try:
        return np.fromiter(map(place.__getitem__, column.to_list()), np.intp, len(column))
    except KeyError as unseen:
        _require_complete(name, column)
        raise InputError(
            f"{name}'s column {column.name!r} has the level {unseen}, which the model was not "
            "fitted on."
        ) from None


def index_of(*values: Any) -> Any:
    """The row labels of the first of these that has any."""
    return next(
        (value.index for value in values if is_labelled(value) and not is_lazy(value)), None
    )


def require_aligned(**indexes: Any) -> None:
    """Refuse arguments whose indexes, where they have one, hold labels in different orders.

    A fresh index 0, 1, 2, ... beside other labels says nothing, so rows then go by position.
    """
    labelled = [(name, index) for name, index in indexes.items() if index is not None]
    for name, index in labelled[1:]:
        first, reference = labelled[0]
        if index.equals(reference) or len(index) != len(reference):
            continue
        index, reference = index.to_flat_index(), reference.to_flat_index()
        ours, theirs = reference[reference.isin(index)], index[index.isin(reference)]
        fresh = any(np.array_equal(labels, np.arange(len(index))) for labels in (index, reference))
        if not ours.equals(theirs) and (len(theirs) == len(index) or not fresh):
            raise InputError(
                f"{name}'s index is in another order than {first}'s. Use {name}.loc[{first}.index] "
                f"to match rows by label, or {name}.to_numpy() to match them by position."
            )
