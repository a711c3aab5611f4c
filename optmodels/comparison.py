"""Solve one model by every route, and compare."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.errors import InputError, OptModelsError
from optmodels.models.base import Model
from optmodels.routes import GENERIC, routes
from optmodels.tables import cell, table
from optmodels.verbs import solve, tolerance


@dataclass(frozen=True)
class Route:
    """One row of a cross-check.

    `distance` is that of the fitted values from the fast path's, relative to their size. A route
    that was not certified has `error`, and its best `fit` if it found one.
    """

    solver: str
    form: str | None
    fit: Any
    distance: float | None
    seconds: float
    error: OptModelsError | None

    @property
    def certified(self) -> bool:
        return self.error is None

    @property
    def name(self) -> str:
        if self.solver == "auto":
            return "fast path" + (f" ({self.fit.solver})" if self.fit else "")
        return self.solver + (f" ({self.form})" if self.form else "")

    def cells(self) -> list[str]:
        numbers: list[Any] = [None] * 3
        if self.fit is not None:
            numbers = [self.fit.objective, self.fit.certificate.gap, self.fit.certificate.kkt]
        formats = [".10g", ".0e", ".0e", ".0e", ".1f"]
        verdict = "certified" if self.certified else f"{type(self.error).__name__}: {self.error}"
        return [
            self.name,
            *map(cell, [*numbers, self.distance, 1e3 * self.seconds], formats),
            verdict,
        ]


@dataclass(frozen=True, repr=False)
class CrossCheck:
    """The `rows` of a cross-check; `agree` is its verdict. It prints as a table."""

    title: str
    rows: list[Route]
    agree: bool

    def __repr__(self) -> str:
        header = ["route", "objective", "gap", "kkt", "distance", "ms", ""]
        count = sum(row.certified for row in self.rows)
        verdict = "they agree" if self.agree else "NO AGREEMENT between independent routes"
        return (
            f"{self.title}\n{table(header, (row.cells() for row in self.rows), left=(0, 6))}\n"
            f"{count} of {len(self.rows)} routes certified; {verdict}"
        )


def crosscheck(
    model: Model, solvers: Sequence[str] | None = None, *, tol: float | None = None
) -> CrossCheck:
    """Solve the model by the fast path and by every other route that applies, or by `solvers`.

    The routes agree if at least two are certified, one of them generic, and all the certified ones
    have the same objective and fitted values, to within what `tol` allows.
    """
    routes(model)
    model.require_stated()
    tol = tolerance(model, tol)
    rows: list[Route] = []
    reference = None
    for solver, form in _plan(model, solvers):
        start, error, distance = time.perf_counter(), None, None
        try:
            fit = solve(model, solver, form=form, tol=tol)
        except OptModelsError as failure:
            fit, error = getattr(failure, "solution", None), failure
        seconds = time.perf_counter() - start
        if fit is not None:
            values = model.core.fitted(fit)
            reference = values if reference is None and error is None else reference
            distance = None if reference is None else model.core.distance(values, reference)
        rows.append(Route(solver, form, fit, distance, seconds, error))
    return CrossCheck(repr(model), rows, _agree(model, [row for row in rows if row.certified], tol))


def _plan(model: Model, solvers: Sequence[str] | None) -> Iterator[tuple[str, str | None]]:
    from optmodels.backends import installed

    known = routes(model)
    if isinstance(solvers, str):
        raise InputError(f"solvers must be a list of names, such as [{solvers!r}].")
    if solvers is None:
        usable = [
            name
            for name in known.checks
            if installed(name) and (name != "osqp" or model.core.quadratic)
        ]
        solvers = [*known.fast, *usable]
    for solver in dict.fromkeys(["auto", *solvers]):
        validation.choice("each of solvers", solver, [*known.fast, *GENERIC])
        forms = known.forms if solver in GENERIC and len(known.forms) > 1 else [None]
        yield from ((solver, form) for form in forms)


def _agree(model: Model, rows: list[Route], tol: float) -> bool:
    if len(rows) < 2 or not any(row.solver in GENERIC for row in rows):
        return False
    objectives = [row.fit.objective for row in rows]
    # The objective is quadratic around its optimum, so a gap of tol allows a distance of √tol.
    allowed = 2 * tol * max(map(abs, objectives)) + max(model.core.blur(row.fit) for row in rows)
    distances = [row.distance or 0.0 for row in rows]
    return bool(np.ptp(objectives) <= allowed and max(distances) <= 3 * tol**0.5)
