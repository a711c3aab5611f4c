"""Autoregression: a series regressed on its own past."""

from dataclasses import fields
from typing import Any, Self

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Index
from optmodels.columns import Columns
from optmodels.fits.base import Fit
from optmodels.fits.kernel_regression import AutoRegressionFit, lags, read_series
from optmodels.frames import Coding, index_of, require_aligned
from optmodels.models.base import Model
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.models.penalised import Ridge
from optmodels.solution import Solution


class AutoRegression(Model):
    """Ridge, or kernel ridge, of each value on the `order` values before it.

    Parameters
    ----------
    series : (T,)
        Evenly spaced values, oldest first.
    order
        The number of lags; `coef[0]` multiplies lag 1.
    lam
        The ridge penalty.
    kernel
        Makes the model nonlinear: `Polynomial(2)` is the lecture's quadratic one.
    sample_weight : (T,) or (T − order,), optional
        How many times each value counts as a target.

    Examples
    --------
    >>> import optmodels as om
    >>> fit = om.solve(om.AutoRegression([1, 1, 2, 3, 5, 8], order=2))
    >>> fit.forecast(3).round(9)
    array([13., 21., 34.])
    """

    tunable = ("lam",)
    ordered = True

    def __init__(
        self,
        series: Any,
        order: int,
        lam: float = 0.0,
        kernel: Any = None,
        *,
        sample_weight: Any = None,
        intercept: bool = False,
    ) -> None:
        self.order = order = validation.integer("order", order)
        self.y, self.index = read_series(series, order), index_of(series)
        self.sample_weight = self._read_weights(sample_weight)
        weights = None if self.sample_weight is None else self.sample_weight[order:]
        names = tuple(f"lag {k + 1}" for k in range(order))
        self.X, self.columns = lags(self.y, order), Columns((order,), Coding(names, {}))
        data, lam = (self.X, self.y[order:]), validation.scalar("lam", lam)
        common: dict[str, Any] = {"lam": lam, "sample_weight": weights, "intercept": intercept}
        self.inner = (
            Ridge(*data, **common) if kernel is None else KernelRidge(*data, kernel, **common)
        )
        self._options = {"order": order, "lam": lam, "kernel": kernel, "intercept": intercept}

    def _read_weights(self, given: Any) -> Array | None:
        """A weight for each value, from one for each value or one for each target."""
        if given is None:
            return None
        weights = validation.numbers("sample_weight", given)
        skipped = self.order if weights.shape[:1] == (len(self.y) - self.order,) else 0
        times = None if self.index is None else self.index[skipped:]
        require_aligned(series=times, sample_weight=index_of(given))
        weights = validation.per_row("sample_weight", weights, len(self.y) - skipped)
        return validation.weights(np.r_[np.zeros(skipped), weights], len(self.y))

    @property
    def core(self) -> Model:
        return self.inner

    @property
    def first_row(self) -> int:
        return self.order

    def afresh(self) -> Self:
        return self._with(inner=self.inner.afresh())

    def replace(self, **changes: Any) -> Self:
        other = super().replace(**changes)
        return other._with(inner=other.inner.replace(lam=other._options["lam"]))

    def judge(self, solution: Solution, tol: float) -> AutoRegressionFit:
        return self.dress(self.inner.judge(solution, tol))

    def dress(self, fit: Any) -> AutoRegressionFit:
        if isinstance(fit, AutoRegressionFit):
            return fit
        common = {field.name: getattr(fit, field.name) for field in fields(Fit)}
        common["columns"] = self.columns
        return AutoRegressionFit(
            **common,
            order=self.order,
            lam=fit.lam,
            residuals=self.inner.y - fit.scores(self.X),
            recent=self.y[-self.order :].copy(),
        )

    def restrict(self, rows: Index) -> Self:
        """The rows are times. Other values still serve as lags, but not as targets."""
        return self._with(inner=self.inner.restrict(np.arange(len(self.y))[rows] - self.order))

    def held_out_scores(self, scores: Any, rows: Array, training: Array) -> Array:
        return scores(self.X[rows - self.order])

    def _rows(self, rows: Index) -> dict[str, Any]:
        return {"series": self.y, "sample_weight": self.sample_weight}

    def _rebuilt(self, rows: Index, changes: dict[str, Any]) -> Self:
        return type(self)(**self._rows(rows), **self._options | changes)
