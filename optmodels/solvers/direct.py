"""Closed forms for least squares and ridge."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.linalg

from optmodels import compiled
from optmodels.arrays import EPS, Array, or_one
from optmodels.design.factor import (
    REFINED_GRAM_CONDITION,
    Factor,
    amplification,
    cholesky,
    solve_upper,
)
from optmodels.design.regression import SPARSE_COLUMNS, Regression
from optmodels.design.spectrum import spectrum
from optmodels.errors import ConvergenceError
from optmodels.models.least_squares import LeastSquares
from optmodels.models.minimum_norm import MinimumNorm
from optmodels.models.penalised import Ridge
from optmodels.solution import Solution
from optmodels.solvers.lsmr import lsmr

# The relative error aimed at in every coefficient: thirteen digits.
ACCURACY = 1e-13
MOST_REFINEMENTS = 30


Method = Callable[[Regression, float], Iterator[Solution]]


def automatic(data: Regression, lam: float) -> Iterator[Solution]:
    """The cheapest method that shape and conditioning allow, refined where digits are at risk."""
    if lam and data.design.n < data.design.p:
        yield from dual_form(data, lam)
    if (factor := data.factor(lam)) is None:
        yield from lsmr(data, lam)
        return
    yield refined(data, factor, lam)
    if factor.method == "normal" and not data.design.sparse:
        yield refined(data, data.qr_factor(lam), lam)
    if not data.design.sparse or factor.method == "qr":
        yield from qr(data, lam)  # refinement can spoil a column that is within its own rounding


def normal(data: Regression, lam: float) -> Iterator[Solution]:
    """(XᵀX + lam·I)b = Xᵀy by Cholesky, which squares the condition number."""
    factor = data.cholesky_factor(lam)
    if factor is None or factor.amplification**2 * EPS > 1e-2:
        raise ConvergenceError(
            "the normal equations are singular to working precision: the columns of X are "
            'dependent, or nearly so. Use the default solver, "qr" or "svd".'
        )
    yield Solution("normal", factor.coefficients(factor.target))


def qr(data: Regression, lam: float) -> Iterator[Solution]:
    """Rb = Qᵀy by Householder reflections; under a penalty, of X stacked on √lam·I."""
    factor = data.qr_factor(lam)
    yield Solution("qr", factor.coefficients(factor.target))


def svd(data: Regression, lam: float) -> Iterator[Solution]:
    """The pseudoinverse, from the SVD of R with unit columns."""
    factor = data.qr_factor(lam)
    norms = np.linalg.norm(factor.R, axis=0)
    U, values, Vt = scipy.linalg.svd(factor.R / norms, check_finite=False)
    b = (Vt.T / values) @ (U.T @ factor.target) / norms[:, None]
    yield Solution("svd", b if factor.basis is None else factor.basis @ b)


def dual_form(data: Regression, lam: float) -> Iterator[Solution]:
    """b = Xᵀ(XXᵀ + lam·I)⁻¹y, for wide X, if that system is well conditioned."""
    design = data.design
    if design.sparse and design.n > SPARSE_COLUMNS:
        return
    root = np.sqrt(design.weights)
    K = data.outer * root
    K *= root[:, None]
    if design.centred:  # K is singular along `root`, where the centred y has no component
        K += np.outer(root, root) * (K.trace() / design.n / design.total)
    if (R := cholesky(K, lam)) is None or amplification(R) > REFINED_GRAM_CONDITION:
        return
    root, Y = root[:, None], data.Y.T
    v, b, residual = np.zeros(Y.shape), np.zeros((design.p, len(data.Y))), root * Y
    for second in (False, True):  # which is refinement
        step = solve_upper(R, solve_upper(R, residual, 1))
        v, b = v + step, b + design.tdot(root * step)
        if not second:
            residual = root * (Y - design.dot(b)) - lam * v
    yield Solution("dual", b)


def refined(data: Regression, factor: Factor, lam: float) -> Solution:
    """The factor's solution, corrected from residuals in twice the working precision if need be."""
    design = data.design
    B = np.ascontiguousarray(factor.coefficients(factor.target).T)
    intercepts = data.intercepts(B)
    if data.worth_refining(factor):
        for k, b in enumerate(B):
            pair = np.zeros((2, design.p + 1))
            pair[0, :-1], pair[0, -1] = b, intercepts[k]
            _refine(data, factor, lam, k, pair)
            B[k], intercepts[k] = pair[0, :-1], pair[0, -1]
    return Solution(factor.method, B.T, intercepts)


def _refine(data: Regression, factor: Factor, lam: float, response: int, pair: Array) -> None:
    """Newton steps on (b, b₀), held as high and low parts, until they no longer matter."""
    design, last = data.design, np.inf
    # Each step shrinks the error by about this factor.
    rate = min(100 * EPS * factor.amplification**2, 1.0)
    for _ in range(MOST_REFINEMENTS):
        gradient = data.precise_gradient(response, pair)
        slope = gradient[:-1] - design.centre * gradient[-1]
        z = factor.whiten(slope - lam * pair[0, :-1] if lam else slope)
        if not EPS**4 * data.y_norms[response] ** 2 < (size := float(z @ z)) < last:
            return
        step, last = gradient, size
        step[:-1] = factor.coefficients(z)
        step[-1] = design.centred * (gradient[-1] / design.total - design.centre @ step[:-1])
        if rate * compiled.compensated.advance(pair, step) <= ACCURACY / 100:
            return


def least_squares(method: Method, model: LeastSquares, tol: float) -> Iterator[Solution]:
    for solution in method(model.regression, 0.0):
        solution.coef = np.reshape(solution.coef, (model.design.p, *model.y.shape[1:]))
        yield solution


def minimum_norm(method: Method, model: MinimumNorm, tol: float) -> Iterator[Solution]:
    """Among least-squares solutions the shortest, which solves the equations if anything does."""
    for solution in method(model.regression, 0.0):
        model.refute(b := np.ravel(solution.coef))
        yield Solution(solution.solver, b)


def ridge(method: Method, model: Ridge, tol: float) -> Iterator[Solution]:
    data, budget = model.regression, model.budget
    if budget == 0:
        yield Solution("closed form", np.zeros(data.design.p))
        return
    lam = model.lam if budget is None else ridge_penalties(data, np.array([budget]))[0]
    for solution in method(data, float(lam or 0.0)):
        if model.y.ndim == 2:
            yield solution
            continue
        b = np.ravel(solution.coef)
        if budget is not None and b @ b > budget:
            b, solution.intercept = b * np.sqrt(budget / (b @ b)), None
        intercept = None if solution.intercept is None else solution.intercept[0]
        yield Solution(
            solution.solver, b, intercept, None, {} if budget is None else {"budget": lam}
        )


def ridge_penalties(data: Regression, budgets: Array) -> Array:
    """The penalty at which ‖b‖² meets each budget: zero if least squares is within it."""
    from scipy.optimize import brentq

    known = spectrum(data)

    def overshoot(lam: float, budget: float) -> float:
        if known is None:
            b = next(automatic(data, lam)).coef
        else:  # in the basis of the singular vectors
            b = known.components(np.array([lam])) * np.sqrt(known.values)
        return float(np.linalg.norm(np.ravel(b)) / np.sqrt(budget) - 1)

    pull = np.linalg.norm(data.design.tdot(data.design.weights * data.Y[0]))
    lams = np.where(budgets > 0, 0.0, np.inf)
    for i in np.flatnonzero(budgets):
        if overshoot(0.0, budgets[i]) > 0:
            high = 2 * pull / np.sqrt(or_one(budgets[i]))  # since ‖b‖ ≤ ‖Xᵀy‖ / lam
            while overshoot(high / 16, budgets[i]) < 0:
                high /= 16
            lams[i] = brentq(overshoot, high / 16, high, args=(budgets[i],), xtol=EPS * high)
    return lams
