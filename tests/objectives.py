"""Each model's objective at a fit, from its definition, in long double and with no certificate."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

import optmodels as om
from optmodels.arrays import EPS, dense
from optmodels.models.machine import Machine
from tests import problems

# The error of a float64 sum, relative to the sum of its terms' sizes.
ROUNDING = 32 * EPS


class Value(NamedTuple):
    """An objective, what rounding can do to it, and the worst relative breach of a constraint.

    `size` is what a relative error refers to, where terms of the objective cancel.
    """

    objective: float
    noise: float
    breach: float = 0.0
    size: float = 0.0


def wide(A):
    return np.asarray(dense(A), np.longdouble)


def kernel_matrix(kernel, X, Z):
    X, Z = wide(X), wide(Z)
    if isinstance(kernel, om.kernels.Gaussian):
        return np.exp(-kernel.gamma * np.array([((Z - x) ** 2).sum(axis=1) for x in X]))
    if isinstance(kernel, om.kernels.Polynomial):
        return (kernel.a0 + kernel.a1 * X @ Z.T) ** kernel.degree
    return X @ Z.T


def function(X, fit):
    """The fit's f on the rows and its rounding error, then ‖f‖² and its rounding error."""
    expansion = fit.expansion
    w = wide(fit.coef if expansion is None else expansion.weights)
    if hasattr(expansion, "points"):
        A, K = (kernel_matrix(expansion.kernel, B, expansion.points) for B in (X, expansion.points))
        norm, terms = np.sum(w * (K @ w)), np.sum(abs(w) * (abs(K) @ abs(w)))
    else:
        A = wide(X if expansion is None else expansion.kernel.features(X))
        norm = terms = np.sum(w**2)
    noise = ROUNDING * (abs(A) @ abs(w) + abs(fit.intercept))
    return A @ w + fit.intercept, noise, norm, ROUNDING * terms


def total(loss, f, noise, weights):
    """The weighted sum of a loss on each row, and how far the noise in f can move it."""
    at = loss(f)
    moved = np.maximum(abs(loss(f + noise) - at), abs(loss(f - noise) - at))
    return np.sum(weights @ at), np.sum(weights @ (moved + ROUNDING * abs(at)))


def squares(model, fit, lam=0.0, weights=None):
    """RSS + lam·‖f‖²."""
    f, noise, norm, blur = function(model.X, fit)
    weights = model.weights if weights is None else weights
    noise += ROUNDING * abs(model.y)
    rss, error = total(lambda f: (f - model.y) ** 2, f, noise, weights)
    return Value(rss + lam * norm, error + lam * blur, size=EPS * np.sum(weights @ model.y**2))


def plus(value, penalty):
    return value._replace(objective=value.objective + penalty)


def overspent(spent, budget):
    return 0.0 if budget is None or spent <= budget else 1 - budget / spent


@singledispatch
def evaluate(model, fit):
    """The `Value` of a fit."""
    return squares(model, fit)


@evaluate.register
def _(model: om.WeightedLeastSquares, fit):
    if model.W.ndim == 1:
        counts = 1 if model.sample_weight is None else model.sample_weight
        return squares(model, fit, weights=counts * model.W**2)
    (f, noise, *_), W = function(model.X, fit), wide(model.W)
    noise = abs(W) @ (noise + ROUNDING * abs(model.y))
    return Value(*total(np.square, W @ (f - model.y), noise, np.ones(len(W))))


@evaluate.register
def _(model: om.Ridge, fit):
    value = squares(model, fit, model.lam or 0.0)
    return value._replace(breach=overspent(fit.coef @ fit.coef, model.budget))


@evaluate.register
def _(model: om.Lasso, fit):
    spent = abs(fit.coef).sum()
    value = plus(squares(model, fit), (model.lam or 0.0) * spent)
    return value._replace(breach=overspent(spent, model.budget))


@evaluate.register
def _(model: om.KernelRidge, fit):
    return squares(model, fit, model.lam)


@evaluate.register
def _(model: om.AutoRegression, fit):
    return evaluate(model.inner, fit)


@evaluate.register
def _(model: om.MinimumNorm, fit):
    f, noise, norm, blur = function(model.X, fit)
    lengths = np.linalg.norm(wide(model.X), axis=1) + 1e-300
    missed, size = (np.linalg.norm(v / lengths) for v in (abs(f - model.y), noise / ROUNDING))
    blur += abs(fit.multipliers["equality"]) @ (noise + abs(f - model.y))
    return Value(norm, blur, missed / (size + 1e-300))


@evaluate.register
def _(model: om.ConstrainedLeastSquares, fit):
    limits, b = model.constraints, wide(fit.coef)
    over = limits.rows @ b - limits.limits
    terms = abs(limits.rows) @ (abs(b) + 1e-4 * model.units) + abs(limits.limits)
    breaches = [
        *np.where(limits.is_equality, abs(over), over) / (terms + 1e-300),
        float((b < limits.lower).any() or (b > limits.upper).any()),
        overspent(abs(b).sum(), model.l1_budget),
    ]
    return squares(model, fit, model.ridge)._replace(breach=max(breaches))


@evaluate.register
def _(model: om.QuantileRegression, fit):
    (f, noise, *_), tau = function(model.X, fit), model.tau
    noise += ROUNDING * (abs(model.y).max() or 1)
    loss = total(lambda r: np.maximum(tau * r, (tau - 1) * r), model.y - f, noise, model.weights)
    return plus(Value(*loss), model.lam * abs(fit.coef).sum())


@evaluate.register
def _(model: om.KernelMachine, fit):
    (f, noise, norm, blur), y = function(model.X, fit), model.y
    losses = {
        problems.absolute: lambda f: abs(f - y),
        problems.squared: lambda f: (f - y) ** 2,
        problems.logistic: lambda f: np.logaddexp(0, -y * f),
    }
    noise += ROUNDING * abs(y)
    loss, error = total(losses[model.loss.function], f, noise, model.weights)
    return Value(loss + model.lam * norm, error + model.lam * blur, size=1e-4 * model.loss.size)


@evaluate.register
def _(model: Machine, fit):
    (f, noise, norm, blur), s = function(model.X, fit), model.costs
    noise += ROUNDING * ((abs(model.y).max() or 1) if hasattr(fit, "epsilon") else 1)

    def hinge(short, noise=noise):
        return total(lambda z: np.maximum(z, 0), short, noise, s)

    if not getattr(model, "free_bias", True):
        norm += fit.intercept**2
    if isinstance(model, om.HardMarginSVM):  # an f that is lost in rounding shows no margin
        short = 1 - model.signs * f - np.minimum(noise, 0.01)
        return Value(norm / 2, blur, np.max(short * (s > 0)))
    if isinstance(model, om.NuSVM):  # the fit is f/ρ, and this is the objective at the best ρ
        loss, error = hinge(1 - model.signs * f)
        rho = max(model.nu * s.sum() - loss, 0) / norm
        return Value(-(rho**2) * norm / 2, rho * error + rho**2 * blur)
    if isinstance(model, om.OneClassSVM):
        loss, error = hinge(-f)
        return Value(norm / 2 + model.nu * s.sum() * fit.intercept + loss, error + blur)
    if isinstance(model, om.CrammerSingerSVM):
        own = model.codes[:, None] == np.arange(f.shape[1])
        loss, error = hinge((f + ~own).max(axis=1) - (f * own).sum(axis=1), 2 * noise.max(axis=1))
    elif isinstance(model, om.SoftMarginSVM):
        loss, error = hinge(1 - model.signs * f)
    else:
        loss, error = hinge(abs(model.y - f) - fit.epsilon)
        loss += getattr(model, "nu", 0) * s.sum() * fit.epsilon
    return Value(norm / 2 + model.C * loss, blur + model.C * error)


def spread(A, s):
    A = wide(A) - wide(A)[s.argmax()]
    return np.sqrt(s @ (A - s @ A / s.sum()) ** 2 / s.sum())


def log_sum_exp(eta):
    return np.logaddexp.reduce(eta, axis=-1)


def family_loss(model, eta, noise):
    """The family's total loss, its rounding error, and the size of its terms."""
    y, s = model.targets, model.weights
    if model.name == "cox":  # Breslow's ties; the loss moves by at most twice the largest noise
        events = s * y[:, 1]
        at_risk = [(y[:, 0] >= y[i, 0]) & (s > 0) for i in np.flatnonzero(events)]
        risks = [log_sum_exp(eta[rows] + np.log(s[rows] / s.sum())) for rows in at_risk]
        loss = events[events > 0] @ (risks - eta[events > 0])
        return loss, 2 * events.sum() * (noise.max() + ROUNDING), 0.0
    if model.name == "multinomial":
        return s @ (log_sum_exp(eta) - (y * eta).sum(axis=1)), 2 * s @ noise.max(axis=1), 0.0
    if model.name == "binomial":
        loss = total(
            lambda f: (1 - y) * np.logaddexp(0, f) + y * np.logaddexp(0, -f), eta, noise, s
        )
        return *loss, 0.0
    if model.name == "poisson":
        eta = eta * (s > 0)
        return *total(lambda f: np.exp(f) - y * f, eta, noise, s), abs(s @ (y - xlogy(y, y)))
    loss = total(lambda f: (f - y) ** 2 / 2, eta, noise + ROUNDING * abs(y), s)
    return *loss, EPS * np.sum(s @ y**2)


@evaluate.register
def _(model: om.GLMNet, fit):
    s, B = model.weights, wide(fit.coef).reshape(len(fit.coef), -1)
    loss, error, size = np.array(family_loss(model, *function(model.X, fit)[:2])) / s.sum()
    breach = float((model.lower > B.T).any() or (model.upper < B.T).any())
    if model.standardize:
        B = B * spread(model.X, s)[:, None]
    c = 1.0
    if model.name == "gaussian":
        c = (spread(model.y, s) if model.intercept else np.sqrt(s @ model.y**2 / s.sum())) or 1.0
    l1 = np.sqrt((B**2).sum(axis=1)) if model.group > 1 else abs(B).sum(axis=1)
    terms = model.l1_ratio * l1 + (1 - model.l1_ratio) / (2 * c) * (B**2).sum(axis=1)
    penalty = model.lam * model.factors @ terms / model.factors.mean()
    return Value(loss + penalty, error, breach, size)
