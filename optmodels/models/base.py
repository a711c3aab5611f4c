"""What every model shares."""

import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from optmodels import frames, measures, memory, threads, validation
from optmodels.arrays import Array, Index, Matrix, is_mapped, is_sparse
from optmodels.blocks.base import BLOCK_ENTRIES
from optmodels.columns import Columns, Reader
from optmodels.design.condensed import Condensed, CondensedDesign
from optmodels.design.matrix import Design
from optmodels.errors import InputError
from optmodels.fits.base import Fit
from optmodels.solution import Solution

ON_DASK = (
    "LeastSquares, Ridge, Lasso, ConstrainedLeastSquares and GLMNet's gaussian, binomial and "
    "poisson families do; for a kernel, give them the features of om.kernels.Nystroem."
)


class Model:
    """An optimisation problem over the rows of X. Its attributes cannot be reassigned.

    A model views float64 data in place: do not change the arrays while it is in use.
    """

    X: Matrix
    y: Array
    sample_weight: Array | None
    columns: Columns
    index: Any = None
    """The rows' labels, if they came from pandas."""
    intercept: bool
    condensed: Condensed | None = None
    """The rows, if X, y and `sample_weight` only stand in for them."""
    default_tol: float = 1e-6
    needs_dual: ClassVar[bool] = False
    """Whether the certificate needs a dual point that the coefficients do not determine."""
    may_lack_optimum: ClassVar[bool] = False
    ordered: ClassVar[bool] = False
    """Whether the rows are in time order."""
    tuned_by_default: ClassVar[bool] = True
    """Whether cross-validation with no grid means the default grid, or the model as it is."""
    thread_safe: bool = True
    cuts_paths: bool = False
    """Whether a path may end before its grid does."""
    learns_from_rows: bool = False
    """Whether the objective depends on the rows through more than the loss, as by scaling."""
    tunable: ClassVar[tuple[str, ...]] = ()
    """The numbers that can change without touching the data, the main one first."""
    piecewise_linear: ClassVar[tuple[str, ...]] = ()
    """Those in which the optimum is piecewise linear, so that a path can take "knots"."""
    _derived: ClassVar[tuple[str, ...]] = ()
    """Cached properties that are large, or that hold a solver's work."""
    _options: dict[str, Any]
    """The constructor's arguments besides the rows."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"A model is frozen: use model.replace({name}=...).")
        self.__dict__[name] = value

    def __sizeof__(self) -> int:
        """By which joblib sees that a model is worth sending to Dask's workers only once."""
        return 8 * self.X.size

    def __repr__(self) -> str:
        options = [f"{name}={_brief(v)}" for name, v in self._options.items() if v is not None]
        return f"{type(self).__name__}({', '.join([' × '.join(map(str, self.shape)), *options])})"

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the user's X."""
        source = self.condensed
        return self.X.shape if source is None else (source.scatter.count, source.p)

    def judge(self, solution: Solution, tol: float) -> Fit:
        """The fit that a solution amounts to, with its certificate, whether or not that holds."""
        raise NotImplementedError

    def claim(self, coef: Any, intercept: Any) -> Solution:
        """Somebody's coefficients as a solution, if they have this model's shape."""
        shape = self.coef_shape
        coef = validation.numbers("coef", coef if shape[1:] else self.columns.arrange("coef", coef))
        if len(shape) == 1 and coef.shape in ((1, *shape), (*shape, 1)):
            coef = coef.reshape(shape)
        if coef.shape != shape:
            raise InputError(f"coef must have shape {shape}, but has shape {coef.shape}.")
        validation.require_finite("coef", coef)
        if intercept is not None:
            intercept = validation.numbers("intercept", intercept).ravel()
            if not self.intercept:
                if intercept.any():
                    raise InputError("intercept is not zero, but the model has intercept=False.")
                intercept = np.zeros(math.prod(shape[1:]))
            intercept = validation.vector("intercept", intercept, math.prod(shape[1:]))
            intercept = intercept if shape[1:] else float(intercept[0])
        return Solution("given", coef.copy(), intercept)

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (self.X.shape[1], *self.y.shape[1:])

    @property
    def quadratic(self) -> bool:
        """Whether the twin is a QP, which is all that OSQP takes."""
        return True

    def dual_of(self, fit: Any) -> Array:
        """A fit's dual point, for a model that `needs_dual`."""
        raise NotImplementedError

    def fitted(self, fit: Fit) -> Array:
        """The fit's function on the training rows, which is what routes are compared by."""
        return fit.scores(self.X)

    def distance(self, fitted: Array, reference: Array) -> float:
        """How far apart two routes' fitted values are, relative to their size."""
        apart, size = (np.sum(v.T**2 @ self.weights) for v in (fitted - reference, reference))
        return float(np.sqrt(apart / (max(size, self.unit**2) or 1.0)))

    @property
    def unit(self) -> float:
        """The weighted norm that fitted values are measured against, should they be near zero."""
        return float(self.weights.sum() ** 0.5)

    def blur(self, fit: Fit) -> float:
        """How far rounding alone can move the fit's objective."""
        return 0.0

    @cached_property
    def weights(self) -> Array:
        """Each row's weight."""
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @property
    def core(self) -> "Model":
        """The model that solvers work on: this one, unless it is another in disguise."""
        return self

    @property
    def parts(self) -> list["Model"]:
        """Independent problems that this one consists of, if it does."""
        return []

    def assemble(self, fits: list[Any]) -> Any:
        """The fit that those of the parts make up."""
        raise NotImplementedError

    def for_subsets(self) -> Self:
        """This model, ready to be restricted many times."""
        return self

    def for_training(self, rows: Array) -> Self:
        """The model on a fold's training rows, whose fits must be able to score the others."""
        if not (is_mapped(self.X) and hasattr(self, "design")):
            return self.restrict(rows)
        weights = np.zeros(len(self.y))  # which leaves rows out without copying the others
        weights[rows] = 1.0 if self.sample_weight is None else self.sample_weight[rows]
        return self.on_rows(**self._rows(slice(None)) | {"sample_weight": weights})

    def complete(self, claim: Solution, fit: Any) -> Solution:
        """Somebody's coefficients, with the dual point of a fit."""
        return Solution(claim.solver, claim.coef, claim.intercept, self.dual_of(fit))

    def dress(self, fit: Any) -> Any:
        """A fit of the core as a fit of this model."""
        return fit

    def default_grid(self) -> dict[str, Any]:
        """The main parameter and values for it, from the simplest model on; empty if none.

        Values of None leave the choice to the path solver.
        """
        return {}

    @property
    def measures(self) -> dict[str, Any]:
        """Measures of held-out error by name, the default first."""
        return {"mse": measures.mse, "mae": measures.mae}

    @property
    def strata(self) -> Array | None:
        """Each row's class, if folds should keep the classes in proportion."""
        return None

    @property
    def extent(self) -> int:
        """How many numbers a fit works through."""
        return self.X.size

    @property
    def first_row(self) -> int:
        """Rows before this one cannot be predicted."""
        return 0

    @property
    def targets(self) -> Array:
        """What the measures compare scores with, one entry or row for each row."""
        return self.y

    def held_out_scores(
        self, scores: Callable[[Matrix], Array], rows: Array, training: Array
    ) -> Array:
        """Apply the `scores` of fits on the rows `training` to some other rows."""
        if not is_mapped(self.X):
            return scores(self.X[rows])
        parts = threads.slices(len(rows), BLOCK_ENTRIES // 4 // self.X.shape[1] + 1)
        return np.concatenate([scores(self.X[rows[part]]) for part in parts], axis=1)

    @property
    def sums_of_squares(self) -> Array | None:
        """The response, if the rows matter only through their means and sums of squares with it."""
        return None

    def on_rows(self, **rows: Any) -> Self:
        """This model on a fold's rows, which `_rows` has given or which are `Condensed`."""
        return type(self)(**rows, **self._options)._with(columns=self.columns)

    @property
    def open_parameter(self) -> bool:
        """Whether the main parameter has been left to be chosen."""
        return bool(self.tunable) and all(self._options[name] is None for name in self.tunable)

    def require_stated(self) -> None:
        """Refuse a model that leaves a parameter open, as one meant for a path may."""
        if self.open_parameter:
            raise InputError(f"{type(self).__name__} needs {' or '.join(self.tunable)}.")

    def afresh(self) -> Self:
        """A copy to work on, so that factorisations neither outlive a solve nor speed the next."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__getstate__())
        return other

    def __getstate__(self) -> dict[str, Any]:
        """What states the model, without what has been worked out from that."""
        return {name: value for name, value in vars(self).items() if name not in self._derived}

    def replace(self, **changes: Any) -> Self:
        """The same data with other options."""
        if unknown := changes.keys() - self._options.keys():
            raise InputError(
                f"{type(self).__name__} has no option {min(unknown)!r}; "
                f"it has {', '.join(self._options)}."
            )
        if changes.keys() <= set(self.tunable):
            numbers = self._tuned(**changes)
            return self._with(**numbers, _options=self._options | numbers)
        others = {name: changes.pop(name) for name in list(changes) if name not in self.tunable}
        return self._rebuilt(slice(None), others).replace(**changes)

    def restrict(self, rows: Index) -> Self:
        """The same model on some of its rows; whatever it learns from data, it learns anew."""
        self.require_rows("restrict", "Give the model those rows of X and y.")
        if not isinstance(rows, slice) and self.X.ndim == 2 and not is_sparse(self.X):
            memory.require_room(
                len(rows), self.X.shape[1], "A copy of the rows", "Map X from a file."
            )
        return self._rebuilt(rows, {})

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        """Validated values for some of the `tunable` attributes."""
        return {name: validation.scalar(name, value) for name, value in numbers.items()}

    def _rows(self, rows: Index) -> dict[str, Any]:
        """The constructor's arguments that have an entry per row."""
        if self.condensed is not None:
            return {"X": self.condensed, "y": None}
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return {"X": self.X[rows], "y": self.y[rows], "sample_weight": weights}

    def _rebuilt(self, rows: Index, changes: dict[str, Any]) -> Self:
        return type(self)(**self._rows(rows), **self._options | changes)._with(columns=self.columns)

    def _with(self, **attributes: Any) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, **attributes)
        return other

    def _take_rows(
        self, X: Any, y: Any, sample_weight: Any, read: Reader, constant: bool, name: str = "X"
    ) -> None:
        """Keep X as `read` validates it, with its columns and its weights.

        `constant` says that the model can fit a constant, which stands for a first level.
        """
        validation.require_in_memory(
            name, X, f"{type(self).__name__} does not split by rows. {ON_DASK} "
        )
        given = {name: X, "y": y, "sample_weight": sample_weight}
        frames.require_aligned(**{key: frames.index_of(value) for key, value in given.items()})
        self.columns, self.X = Columns.learn(name, X, constant, read, y)
        self.index = frames.index_of(X, y)
        self.sample_weight = validation.weights(sample_weight, self.X.shape[0])

    def _take_condensed(self, source: Condensed, centred: bool) -> CondensedDesign:
        design = CondensedDesign(source, centred)
        self.condensed, self.columns = source, source.columns
        self.X, self.sample_weight = design.X, design.weights
        return design

    def require_rows(self, what: str, way_out: str) -> None:
        """Refuse something that needs every row at once, if they are Dask's."""
        if self.condensed is not None:
            raise InputError(f"{what} needs all the rows in memory, and X is on Dask. {way_out}")

    def require_aligned(self, name: str, value: Any) -> None:
        """Refuse a further value for each row whose index is in another order than the rows'."""
        frames.require_aligned(X=self.index, **{name: frames.index_of(value)})

    def _design(self, weights: Array | None, centred: bool) -> Design:
        """X as solvers read it. This first pass finds any entry that is not finite."""
        return Design(self.X, weights, centred, coding=self.columns.coding)


def _brief(option: Any) -> str:
    """An option as a model prints it: long numbers rounded, and arrays left out."""
    if isinstance(option, np.ndarray) and option.size and (option == option.flat[0]).all():
        option = option.flat[0].item()
    text = re.sub(r"\d+\.\d{7,}", lambda number: f"{float(number[0]):.6g}", repr(option))
    return "..." if len(text) > 60 or "array(" in text else text
