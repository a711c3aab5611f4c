"""A LASSO on wide data whose penalty is near rounding, and only chooses among exact fits."""

from collections.abc import Iterator

import numpy as np

from optmodels.arrays import Array
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.solution import Solution
from optmodels.solvers import orthogonal
from optmodels.solvers.pathwise import Follower

# The share of ‖y‖² under which a penalty leaves the Gram matrix too few digits to minimise it.
FAINT = 1e-9


def faint(problem: PenalisedLoss, lams: Array, B: Array) -> Array:
    """For each row of B: by what factor its penalty is too faint, or zero if it is not."""
    data, penalty, factors = problem.regression, problem.penalty, np.zeros(len(B))
    if data is None or problem.classes > 1 or data.design.p < data.design.n or penalty.l2.any():
        return factors
    firm = FAINT * data.y_norms[0] ** 2
    for i in np.argsort(lams) if orthogonal.applies(data, penalty) else ():
        if (paid := lams[i] * (penalty.l1 @ np.abs(B[i]))) >= firm:
            break
        factors[i] = firm / paid if paid else 0.0
    return factors


def under_faint_penalty(
    problem: PenalisedLoss, lam: float, b: Array, tol: float
) -> Iterator[Solution]:
    """The QR factor has the digits, and few steps to take from the answer to a firmer penalty."""
    if (factor := faint(problem, np.array([lam]), b[None])[0]) and problem.regression:
        start = Follower(problem, tol).follow(np.array([lam * factor])).B[0]
        for b in orthogonal.orthogonal(problem.regression, problem.penalty, lam, start):
            yield Solution("orthogonal active set", b)
