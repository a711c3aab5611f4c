"""The way from a fast path, or from `solve`, to a CVXPY twin; CVXPY loads only if it is taken."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from optmodels.solution import Solution


def builder(place: str) -> Callable[..., Any]:
    """The function at "module.function" under `builders`."""
    module, function = place.split(".")
    return getattr(import_module(f"optmodels.builders.{module}"), function)


def by_twin(solver: str, place: str, model: Any, name: str | None = None) -> Iterator[Solution]:
    """A generic solver's answers to the twin that the builder at `place` makes."""
    from optmodels.solvers.generic import generic

    return generic(solver, partial(builder(place), model), name or solver)


by_clarabel = partial(by_twin, "clarabel")
