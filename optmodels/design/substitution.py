"""Elimination of linear equalities by substitution, for variables on very different scales."""

import numpy as np

from optmodels.arrays import ROUNDING, Array, or_one
from optmodels.design.elimination import Elimination


def substitute(A: Array, costs: Array) -> Elimination:
    """Solve each equation for the variable that moves it at least cost (Gauss-Jordan).

    An orthogonal null space mixes dear variables into every direction, where they drown the cheap
    ones. Here each direction is one variable, offset by others that cost no more.
    """
    m, p = A.shape
    table = np.c_[A, np.eye(m)]
    terms, pivots = np.abs(table), np.full(m, -1)
    for _ in range(min(m, p)):
        gains = np.abs(table[:, :p]) / or_one(costs) * (pivots < 0)[:, None]
        i, j = np.unravel_index(gains.argmax(), gains.shape)
        if not gains[i, j]:
            break
        pivots[i], factors = j, table[:, j] * (np.arange(m) != i)
        table[i], terms[i] = table[i] / table[i, j], terms[i] / abs(table[i, j])
        table -= np.outer(factors, table[i])
        terms = np.maximum(terms, np.outer(np.abs(factors), np.abs(table[i])))
        table[np.abs(table) <= m * ROUNDING * terms] = 0.0  # or rounding could become a pivot
    solved, basic = table[pivots >= 0], pivots[pivots >= 0]
    inverse, null = np.zeros((p, m)), np.eye(p)
    inverse[basic], null[basic] = solved[:, p:], -solved[:, :p]
    return Elimination(inverse, np.delete(null, basic, axis=1))
