"""What every model shares."""

import math
import re
from typing import Any, ClassVar, Self

import numpy as np

from optmodels import measures, validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.fits.base import Fit
from optmodels.models.rows import Rows
from optmodels.solution import Solution


class Model(Rows):
    """An optimisation problem over the rows of X. Its attributes cannot be reassigned.

    A model views float64 data in place: do not change the arrays while it is in use.
    """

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
        levels = self.columns.coding and self.columns.coding.levels
        if levels and changes.get("intercept", (own := self._options.get("intercept"))) != own:
            raise InputError(
                f"intercept decides how X's column {next(iter(levels))!r} is coded, so it "
                "cannot be replaced; build the model anew."
            )
        if changes.keys() <= set(self.tunable):
            numbers = self._tuned(**changes)
            return self._with(**numbers, _options=self._options | numbers)
        others = {name: changes.pop(name) for name in list(changes) if name not in self.tunable}
        return self._rebuilt(slice(None), others).replace(**changes)

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        """Validated values for some of the `tunable` attributes."""
        return {name: validation.scalar(name, value) for name, value in numbers.items()}


def _brief(option: Any) -> str:
    """An option as a model prints it: long numbers rounded, and arrays left out."""
    if isinstance(option, np.ndarray) and option.size and (option == option.flat[0]).all():
        option = option.flat[0].item()
    text = re.sub(r"\d+\.\d{7,}", lambda number: f"{float(number[0]):.6g}", repr(option))
    return "..." if len(text) > 60 or "array(" in text else text
