"""Row blocks on Dask: its local threads, or whatever `distributed.Client` is active."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import numpy as np

from optmodels import frames, progress, threads, validation
from optmodels.arrays import Array
from optmodels.blocks.base import Block, Blocks, Merge, Work, add, apply, merged
from optmodels.blocks.parts import Parts
from optmodels.columns import Columns
from optmodels.errors import InputError
from optmodels.frames import Coding

# Results that one task merges.
FAN_IN = 8

Keep = Callable[[Block], Array]
Response = Callable[[Any, Array], tuple[Array, Array]]
"""From a block's y and weights as they were given to those that the loss uses."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cluster(Blocks):
    """`others` has, for y and each further argument with an entry per row, a task per block.

    `keep` says which of a block's rows take part; the others get a weight of zero.
    """

    X: Parts
    others: dict[str, list[Any]]
    columns: Columns
    response: Response
    keep: Keep | None = None

    @classmethod
    def of(cls, X: Any, intercept: bool, response: Response, **others: Any) -> "Cluster":
        columns = _columns(X, intercept)
        if hasattr(y := others["y"], "columns"):
            columns = replace(columns, responses=tuple(y.columns))
        blocks = cls(X=Parts.of(X), others={}, columns=columns, response=response)
        return blocks.beside(**others)

    def beside(self, **arguments: Any) -> "Cluster":
        """With further arguments that have an entry per row."""
        X, others = self.X, dict(self.others)
        for name, value in arguments.items():
            X, others[name] = X.beside(name, value)
        return replace(self, X=X, others=others)

    def where(self, keep: Keep) -> "Cluster":
        return replace(self, keep=keep)

    def reduce(self, work: Work, merge: Merge = add) -> Any:
        read = partial(_read, self.columns, self.response, list(self.others))
        job = partial(_on_block, read, self.keep, work)
        return reduced(job, merge, self.X.tasks, *self.others.values())


def tasks(job: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    """A task job(place, *parts) for each block. The job, with all that it holds, is sent once."""
    shared, run = dask.delayed([job], traverse=False), dask.delayed(_run)
    return [run(shared, place, *parts) for place, parts in enumerate(zip(*arguments, strict=True))]


def reduced(job: Callable[..., Any], merge: Merge, *arguments: Sequence[Any]) -> Any:
    """Merge the results in a fixed tree on the workers, so that only one comes back."""
    level, join = tasks(job, *arguments), dask.delayed(partial(_merge, merge))
    while len(level) > 1:
        level = [join(*level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
    with threads.serial_blas:
        result = level[0].compute()
    progress.beat()
    return result


def _merge(merge: Merge, *parts: Any) -> Any:
    with threads.alone():
        return merged(merge, *parts)


def _run(shared: list[Callable[..., Any]], place: int, *parts: Any) -> Any:
    with threads.alone(), _naming(place):
        return shared[0](place, *parts)


@contextmanager
def _naming(place: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In row block {place}: {error}") from None


def _on_block(
    read: Callable[..., Block | None], keep: Keep | None, work: Work, place: int, *parts: Any
) -> Any:
    if (block := read(place, *parts)) is None:
        return None
    return apply(work, block if keep is None else block._replace(s=block.s * keep(block)))


def _read(
    columns: Columns, response: Response, names: list[str], place: int, X: Any, *parts: Any
) -> Block | None:
    given, n = dict(zip(names, parts, strict=True)), X.shape[0]
    for name, part in given.items():
        if part is not None and part.shape[0] != n:
            raise InputError(
                f"{name} has {part.shape[0]} rows and X has {n}. If only their chunks differ, "
                "call compute_chunk_sizes() on both."
            )
    if not n:
        return None
    indexes = {k: v.index for k, v in {"X": X, **given}.items() if frames.is_labelled(v)}
    for (first, reference), (name, index) in pairwise(indexes.items()):
        if not index.equals(reference):  # the labels that one block lacks may be in another
            raise InputError(
                f"{name}'s index differs from {first}'s. Join them into one frame to match rows by "
                f"label, or pass {name}.values to match them by position."
            )
    X = columns.match(X, validation.stored_matrix)
    weights, offset, folds = map(given.get, ("sample_weight", "offset", "folds"))
    y, s = response(given["y"], np.ones(n) if weights is None else validation.counts(weights, n))
    offset = None if offset is None else validation.offsets(offset, n, 1)[0]
    return Block(place, X, y, s, offset, folds if folds is None else np.asarray(folds))


def _columns(X: Any, intercept: bool) -> Columns:
    if X.ndim != 2 or not X.shape[1] > 0:
        raise InputError("X must be 2-D, rows by a known number of columns.")
    if not frames.is_frame(X):
        return Columns(X.shape[1:])
    if X.columns.has_duplicates:
        twice = X.columns[X.columns.duplicated()][0]
        raise InputError(f"X has more than one column named {twice!r}.")
    levels = {}
    if text := [name for name, kind in X.dtypes.items() if kind.kind not in "biuf"]:
        levels = _levels(reduced(_survey, _joined, X[text].to_delayed()) or [])
    coding = Coding.of("X", tuple(X.columns), levels, intercept)
    return Columns((sum(coding.widths),), coding)


def _survey(place: int, part: Any) -> list[tuple[Any, tuple[Any, ...], Any]] | None:
    """Each text column's levels in one partition, and their declared order if they have one."""
    if not len(part):
        return None
    return [
        (name, levels, tuple(part[name].cat.categories) if part[name].dtype == "category" else ())
        for name, levels in Coding.learn("X", part, True).levels.items()
    ]


def _joined(parts: Sequence[list[Any]]) -> list[Any]:
    return list(dict.fromkeys(item for part in parts for item in part))


def _levels(surveys: list[tuple[Any, tuple[Any, ...], Any]]) -> dict[Any, tuple[Any, ...]]:
    """Partitions that declare different orders have none in common."""
    levels = {}
    for name in dict.fromkeys(survey[0] for survey in surveys):
        present = {level for own, found, _ in surveys if own == name for level in found}
        order, *others = {declared for own, _, declared in surveys if own == name}
        order = order if order and not others else sorted(present)
        levels[name] = tuple(level for level in order if level in present)
    return levels


def distinct(name: str, value: Any, most: int) -> Array:
    """The sorted values of a column; of more than `most`, those at both ends and a fraction."""

    def few(values: Array) -> Array:
        if len(values) <= most:
            return values
        odd = [np.argmax(values % 1 != 0)] if values.dtype.kind == "f" else []
        return values[np.unique([*range(most), *odd, len(values) - 1])]

    def job(place: int, part: Any) -> Array | None:
        return few(validation.labels(part, len(part), name)[0]) if len(part) else None

    if not hasattr(value, "to_delayed"):
        found = job(0, value)
    else:
        found = reduced(job, lambda parts: job(0, np.concatenate(parts)), Parts.of(value).tasks)
    if found is None:
        raise InputError(f"{name} has no rows.")
    return found
