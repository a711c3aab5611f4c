"""Each family's loss and derivatives at the linear predictor η, of shape (classes, rows).

Each function fills in the residual r, which is minus the gradient, and the diagonal part w of the
curvature, both with the rows' weights s. It returns the loss and Pearson's χ², which bounds how
fast the loss's conjugate grows when the residual is shrunk.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from optmodels.arrays import Array
from optmodels.compiled.jit import exp, inner, jit, log1p

GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL, COX = range(5)
# Keeps a ratio of two vanishing numbers finite.
LEAST = 1e-280
# How far η may exceed the number that is subtracted from it before `exp`.
HEADROOM = 30.0


class Response(NamedTuple):
    """Of a family whose loss is a sum over the entries of η."""

    code: int
    y: Array
    s: Array


class Coupled(NamedTuple):
    """Of the other families, which are compiled apart so that a first fit waits for fewer.

    For Cox, y is the status, `order` lists the rows by falling time, and `ends` closes ties.
    """

    code: int
    y: Array
    s: Array
    order: Array
    ends: Array


@inner
def _gaussian(y: Array, s: Array, eta: Array, r: Array, w: Array) -> float:
    squares = 0.0
    for i in range(len(s)):
        error = y[i] - eta[i]
        r[i], w[i] = s[i] * error, s[i]
        squares += s[i] * error * error
    return squares / 2


@inner
def _binomial(y: Array, s: Array, eta: Array, r: Array, w: Array) -> tuple[float, float]:
    loss = pearson = 0.0
    for i in range(len(s)):
        # Seen from the likelier class, the other has probability `rare` and share `miss`.
        size, positive = abs(eta[i]), eta[i] > 0
        odds, miss = exp(-size), 1 - y[i] if positive else y[i]
        likely = 1 / (1 + odds)
        rare = odds * likely
        r[i], w[i] = s[i] * (rare - miss if positive else miss - rare), s[i] * rare * likely
        loss += s[i] * (log1p(odds) + miss * size)
        pearson += r[i] * r[i] / (w[i] + LEAST)
    return loss, pearson


@inner
def _poisson(y: Array, s: Array, eta: Array, r: Array, w: Array) -> tuple[float, float]:
    loss = pearson = 0.0
    for i in range(len(s)):
        w[i] = s[i] * exp(eta[i])
        r[i] = s[i] * y[i] - w[i]
        loss += w[i] - s[i] * y[i] * eta[i]
        pearson += r[i] * r[i] / (w[i] + LEAST)
    return loss, pearson


@inner
def _multinomial(y: Array, s: Array, eta: Array, r: Array, w: Array) -> tuple[float, float]:
    n = len(s)
    top, total = np.empty(n), np.empty(n)
    loss = pearson = 0.0
    for i in range(n):
        top[i], total[i] = eta[0, i], 0.0
    for k in range(1, len(eta)):
        for i in range(n):
            top[i] = max(top[i], eta[k, i])
    for k in range(len(eta)):
        for i in range(n):
            w[k, i] = exp(eta[k, i] - top[i])
            total[i] += w[k, i]
            loss += s[i] * y[k, i] * (top[i] - eta[k, i])
    for i in range(n):
        loss += s[i] * np.log(total[i])
        total[i] = s[i] / total[i]
    for k in range(len(eta)):
        for i in range(n):
            w[k, i] *= total[i]
            r[k, i] = s[i] * y[k, i] - w[k, i]
            pearson += r[k, i] * r[k, i] / (w[k, i] + LEAST)
    return loss, pearson


@inner
def _cox(data: Coupled, eta: Array, r: Array, w: Array) -> tuple[float, float]:
    """Breslow's partial likelihood: each event is a softmax over its risk set."""
    status, s, order, ends = data.y[0], data.s, data.order, data.ends
    hazards, tops = np.empty(len(ends)), np.empty(len(ends))
    loss = pearson = risk = hazard = 0.0
    # Each η is taken relative to a top that rises with its risk set, so that no sum can vanish.
    for i in range(len(s)):
        w[i] = 0.0
    start, top = 0, -np.inf
    for tie in range(len(ends)):
        for position in range(start, ends[tie]):
            if eta[order[position]] > top + HEADROOM:
                top = eta[order[position]]
        for position in range(start, ends[tie]):
            w[order[position]] = eta[order[position]] - top
        tops[tie], start = top, ends[tie]
    for i in range(len(s)):
        r[i] = s[i] * status[i]
        loss -= r[i] * w[i]
        w[i] = s[i] * exp(w[i])
    start = 0
    for tie in range(len(ends)):
        deaths = inverse = 0.0
        if tie and tops[tie] != tops[tie - 1]:
            risk *= exp(tops[tie - 1] - tops[tie])
        for position in range(start, ends[tie]):
            i = order[position]
            risk, deaths = risk + w[i], deaths + r[i]
            inverse += r[i] / (w[i] + LEAST)
        hazards[tie], start = deaths / risk, ends[tie]
        loss += deaths * np.log(risk)
        pearson += risk * inverse - deaths
    for i in range(len(s)):
        r[i], w[i] = w[i], 0.0
    for tie in range(len(ends) - 1, -1, -1):
        hazard += hazards[tie]
        for position in range(ends[tie - 1] if tie else 0, ends[tie]):
            w[order[position]] = hazard
        if tie and tops[tie] != tops[tie - 1]:
            hazard *= exp(tops[tie - 1] - tops[tie])
    for i in range(len(s)):
        w[i] *= r[i]
        r[i] = s[i] * status[i] - w[i]
    return loss, pearson


def _separable(data: Any, eta: Array, r: Array, w: Array) -> Any:
    if data.code == BINOMIAL:
        return _binomial(data.y[0], data.s, eta[0], r[0], w[0])
    if data.code == POISSON:
        return _poisson(data.y[0], data.s, eta[0], r[0], w[0])
    loss = 0.0
    for k in range(len(eta)):
        loss += _gaussian(data.y[k], data.s, eta[k], r[k], w[k])
    return loss, loss


def _coupled(data: Any, eta: Array, r: Array, w: Array) -> Any:
    if data.code == COX:
        return _cox(data, eta[0], r[0], w[0])
    return _multinomial(data.y, data.s, eta, r, w)


def evaluate(data: Response | Coupled, eta: Array, r: Array, w: Array) -> Any:
    """Fill in r and w, and return the loss and χ²."""


@overload(evaluate, jit_options={"_nrt": False})
def _by_kind(data: Any, eta: Array, r: Array, w: Array) -> Any:
    return _coupled if data.instance_class is Coupled else _separable


@jit
def evaluate_each(data: Any, eta: Array, r: Array, w: Array, totals: Array) -> None:
    """`evaluate` along a leading axis; `totals` has a row (loss, χ²) for each."""
    for point in range(len(eta)):
        totals[point, 0], totals[point, 1] = evaluate(data, eta[point], r[point], w[point])
