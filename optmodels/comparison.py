"""Solve one model by every route, and compare."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import progress, threads, validation
from optmodels.errors import InputError, OptModelsError
from optmodels.models.base import Model
from optmodels.routes import GENERIC, routes
from optmodels.tables import Table, Tabular
from optmodels.verbs import NO_TWIN, solve, tolerance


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

    def entries(self) -> dict[str, Any]:
        objective = gap = kkt = None
        if (fit := self.fit) is not None:
            objective, gap, kkt = fit.objective, fit.certificate.gap, fit.certificate.kkt
        numbers = {"objective": objective, "gap": gap, "kkt": kkt, "distance": self.distance}
        verdict = "certified" if self.certified else f"{type(self.error).__name__}: {self.error}"
        return {
            "route": self.name,
            **{name: np.nan if value is None else value for name, value in numbers.items()},
            "ms": 1e3 * self.seconds,
            "verdict": verdict,
        }


@dataclass(frozen=True, repr=False)
class CrossCheck(Tabular):
    """The `rows` of a cross-check; `agree` is its verdict. It prints as a table."""

    title: str
    rows: list[Route]
    agree: bool

    def table(self) -> Table:
        rows = [row.entries() for row in self.rows]
        count = sum(row.certified for row in self.rows)
        verdict = "they agree" if self.agree else "NO AGREEMENT between independent routes"
        return Table(
            {name: [row[name] for row in rows] for name in rows[0]},
            {"objective": ".10g", "gap": ".0e", "kkt": ".0e", "distance": ".0e", "ms": ".1f"},
            self.title,
            [f"{count} of {len(rows)} routes certified; {verdict}"],
        )


@threads.restoring
def crosscheck(
    model: Model, solvers: Sequence[str] | None = None, *, tol: float | None = None
) -> CrossCheck:
    """Solve the model by the fast path and by every other route that applies, or by `solvers`.

    The routes agree if at least two are certified, one of them generic, and all the certified ones
    have the same objective and fitted values, to within what `tol` allows.
    """
    routes(model)
    model.require_stated()
    model.require_rows("A cross-check", NO_TWIN)
    tol = tolerance(model, tol)
    rows: list[Route] = []
    reference = None
    with progress.Bar("Cross-check") as bar:
        for solver, form in bar.over(list(_plan(model, solvers))):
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
