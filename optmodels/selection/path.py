"""One model at many values of one parameter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from numbers import Real
from typing import Any

import numpy as np

from optmodels import memory, progress, threads
from optmodels.arrays import Array
from optmodels.blocks.predictions import blockwise
from optmodels.errors import InputError
from optmodels.models.base import Model
from optmodels.routes import routes
from optmodels.selection.spread import spread, workers
from optmodels.solvers.batch import Batch, Event, of_fits
from optmodels.tables import Table, Tabular, distinct, with_intercept
from optmodels.verbs import optimum, tolerance


@dataclass(frozen=True, repr=False, eq=False)
class Path(Tabular):
    """Certified fits over `values` of a `parameter`; `path[i]` is the fit at `values[i]`."""

    model: Model
    parameter: str
    values: Any
    tol: float
    batch: Batch

    @property
    def coefs(self) -> Any:
        """One row per value; None under a nonlinear kernel."""
        return self.batch.coefs

    @property
    def names(self) -> list[str]:
        """A name for each coefficient."""
        return self[0].names

    @property
    def intercepts(self) -> Array:
        return self.batch.intercepts

    @property
    def df(self) -> Array | None:
        """Ridge's effective degrees of freedom, or the count of non-zeros or support vectors."""
        return self.batch.df

    @property
    def deviance_explained(self) -> Array | None:
        return self.batch.explained

    @property
    def events(self) -> list[Event] | None:
        """On a LASSO's knots: (lam, column, "enters" or "leaves"), in order."""
        return self.batch.events

    @property
    def note(self) -> str:
        """Why the path ended early; empty if it did not."""
        return self.batch.note

    def at(self, value: Any) -> Any:
        """The optimum at any value, on the grid or not: it is solved for, not interpolated."""
        return _at(self.model, self.parameter, value, self.tol)

    def predict(self, X: Any, **options: Any) -> Array:
        """Each fit's predictions, one row per value."""
        return np.moveaxis(_Fits(list(self)).predict(X, **options), 1, 0)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, i: Any) -> Any:
        if isinstance(chosen := range(len(self))[i], range):
            return [self[j] for j in chosen]
        return routes(self.model).finish(self.model, self.model.dress(self.batch.fit(chosen)))

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def table(self) -> Table:
        return self._summary(self)

    def _summary(self, fits: Iterable[Any]) -> Table:
        columns = {self.parameter: labels(self.values), "df": self.df}
        columns["deviance explained"] = self.deviance_explained
        columns["objective"] = [fit.objective for fit in fits]
        return Table(
            {name: values for name, values in columns.items() if values is not None},
            {self.parameter: ".5g", "df": ".4g", "deviance explained": ".2%", "objective": ".8g"},
            f"Path of {type(self.model).__name__}, {len(self)} certified fits",
            [self.note and f"It ends early: {self.note}."],
        )

    def full_table(self) -> Table:
        """With a column for each coefficient; "name:class" if there are several classes."""
        fits = list(self)
        longest = max(fits, key=lambda fit: np.size(fit.coef))
        names, outputs = with_intercept(longest.names), longest.outputs
        if np.ndim(longest.intercept):
            names = [f"{name}:{output}" for name in names for output in outputs]
        values = np.zeros((len(fits), len(names)))
        for row, fit in zip(values, fits, strict=True):
            given = np.append(fit.intercept, [] if fit.coef is None else fit.coef)
            row[: len(given)] = given
        summary = self._summary(fits).columns
        own = {distinct(name, names): column for name, column in summary.items()}
        return Table(own | dict(zip(names, values.T, strict=True)))


@dataclass(frozen=True)
class _Fits:
    """Fits that predict together, so that a large X is read once."""

    fits: list[Any]

    @property
    def columns(self) -> Any:
        return self.fits[0].columns

    @property
    def expansion(self) -> Any:
        return self.fits[0].expansion

    @blockwise
    def predict(self, X: Any, **options: Any) -> Array:
        return np.moveaxis(np.array([fit.predict(X, **options) for fit in self.fits]), 0, 1)


def labels(values: Any) -> Any:
    """A grid as a table's column: its numbers, or whatever else it holds as text."""
    numeric = all(isinstance(value, Real) for value in values)
    return np.array(values) if numeric else list(map(str, values))


@threads.restoring
@memory.refusing
def path(model: Model, *, tol: float | None = None, n_jobs: int | None = None, **grid: Any) -> Path:
    """Solve the model at every value of one parameter, given by keyword.

    With no grid, the model picks its main parameter and a grid for it. Values that must each be
    solved for alone are spread over joblib's workers, as in `cross_validate`.

    Examples
    --------
    >>> import optmodels as om
    >>> om.path(om.Ridge([[1], [1]], [2, 4]), lam=[0, 1, 4]).coefs
    array([[3.],
           [2.],
           [1.]])
    """
    routes(model)
    with threads.serial_blas:
        model = model.afresh()
        grid = read_grid(model, grid) or model.core.default_grid()
        if len(grid) != 1:
            raise InputError(
                f"path takes a grid for one parameter of {type(model).__name__}, by keyword; "
                f"it got {len(grid)}."
            )
        ((name, values),) = grid.items()
        tol = tolerance(model, tol)
        batch = follow(model, name, values, tol, None if model.condensed else workers(n_jobs))
        return Path(model, name, values if batch.values is None else batch.values, tol, batch)


def read_grid(model: Model, grid: dict[str, Any]) -> dict[str, Any]:
    """Each grid as a validated array of numbers, or a list of anything else."""
    checked: dict[str, Any] = {}
    for name, given in grid.items():
        if isinstance(given, str) and given == "knots" and name in model.piecewise_linear:
            checked[name] = given
            continue
        if isinstance(given, str) or not np.iterable(given) or not len(values := list(given)):
            raise InputError(f"{name} must be a non-empty sequence of values, not {given!r}.")
        kinds = (
            {given.dtype.type}
            if isinstance(given, np.ndarray) and given.ndim == 1
            else set(map(type, values))
        )
        numeric = all(issubclass(kind, int | float | np.number) for kind in kinds)
        if name in model.tunable and numeric:
            checked[name] = np.array(values, float)
            for extreme in (checked[name].min(), checked[name].max()):
                model.replace(**{name: float(extreme)})
        else:
            model.replace(**{name: values[0]})
            checked[name] = np.array(values) if numeric else values
    return checked


def follow(model: Model, name: str, values: Any, tol: float, n_jobs: int | None = None) -> Batch:
    """The model's own path method if it has one, with `solve` for whatever that leaves."""
    method = routes(model).path if name in model.core.tunable and name in model.tunable else None
    if method and (parts := model.parts):
        if isinstance(values, str):
            raise InputError("Each pair of classes has its own knots: follow one of model.parts.")
        batches = threads.mapped(
            lambda part: follow(part, name, values, tol),
            parts,
            1e3 * model.extent * model.thread_safe,
        )
        return of_fits(
            [model.assemble([batch.fit(i) for batch in batches]) for i in range(len(values))]
        )
    batch = None
    if method and not isinstance(values, list):
        batch = method(model.core, name, values, tol)
    if batch is None:
        jobs = [(model, name, value, tol) for value in values]
        with progress.Bar("Path", len(jobs)) as bar:
            fits = starmap(_at, jobs) if n_jobs is None else spread(_at, jobs, n_jobs)
            return of_fits(list(bar.counted(fits)))
    if (batch.errors <= tol).all():
        return batch
    mended = of_fits(
        [
            batch.fit(i) if batch.errors[i] <= tol else _at(model, name, value, tol)
            for i, value in enumerate(values if batch.values is None else batch.values)
        ]
    )
    return replace(
        batch,
        **{key: getattr(mended, key) for key in ("fit", "coefs", "intercepts", "errors", "scores")},
    )


def _at(model: Model, name: str, value: Any, tol: float) -> Any:
    return optimum(model.replace(**{name: value}), tol)
