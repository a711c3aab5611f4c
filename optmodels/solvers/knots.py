"""The whole piecewise-linear path of the LASSO.

Solving just below a knot settles which variables move, whatever ties there are. The piece then
runs until a coefficient reaches zero, or another column's gradient reaches the penalty.
"""

import numpy as np

from optmodels.arrays import ROUNDING, Array
from optmodels.design.factor import amplification
from optmodels.errors import ConvergenceError
from optmodels.models.penalised import Lasso
from optmodels.solvers import orthogonal
from optmodels.solvers.batch import Event
from optmodels.solvers.engines import Exact
from optmodels.solvers.pathwise import Follower

SPARE_KNOTS = 500
# Knots closer than this share of the penalty are one knot; the share grows, up to the second
# figure, wherever rounding hides what happens that close.
TIE, WIDEST_TIE = 1e-8, 0.1
# From this condition number of the free columns, their Gram matrix cannot tell such knots apart.
GRAM_LIMIT = 1e4


def knots(model: Lasso, follower: Follower, largest: float) -> tuple[Array, Array]:
    """Every penalty at which the path turns, from `largest` to zero, and the minimiser at each."""
    design, data = model.design, model.regression
    follower.exact_only = True
    lams, points, tie, weak = [largest], [np.zeros(design.p)], TIE, False
    while lams[-1]:
        if len(lams) > SPARE_KNOTS + 20 * min(design.n, design.p):
            raise ConvergenceError(
                f"rounding hides the knots below lam={lams[-1]:.3g}, as the columns are nearly "
                "dependent. Give a grid of values."
            )
        lam = lams[-1] * (1 - tie)
        if not weak:
            line = _by_gram(model, follower, lam)
            weak = (tie > TIE or _is_weak(follower)) and orthogonal.applies(data, model.penalty)
        if weak:
            line = _by_qr(model, lam, points[-1])
        last, slope, end, turn, apart = line
        blur = 16 * data.noise(np.abs(last + lam * slope) + np.abs(last))[0]
        noise = blur * apart + 16 * ROUNDING * data.y_norms[0] * design.norms * weak
        slight = np.abs(last) * design.norms <= blur
        with np.errstate(divide="ignore", invalid="ignore"):
            enters = np.where(
                (slope == 0) & (np.abs(end) > noise), np.abs(end) / (0.5 - np.sign(end) * turn), 0.0
            )
            leaves = np.where((last * (last + lam * slope) < 0) & ~slight, -last / slope, 0.0)
        knot = max(enters.max(), leaves.max(), 0.0)
        if knot >= lam and tie < WIDEST_TIE:  # the piece that was found has already ended
            tie *= 10
            continue
        knot, tie = min(knot, lam), TIE
        gone = (leaves >= knot * (1 - TIE)) & (leaves > 0) if knot else slight
        lams.append(knot)
        points.append(np.where(gone, 0.0, last + knot * slope))
    return np.array(lams), np.array(points)


def _by_gram(model: Lasso, follower: Follower, lam: float) -> orthogonal.Piece:
    (b, slope), design, (y,) = follower.tangent(lam), model.design, model.regression.Y
    assert slope is not None
    gradient, turn = design.gradients(np.array([b, slope]), np.array([y, 0 * y]))[0]
    return orthogonal.Piece(b - lam * slope, slope, gradient - lam * turn, turn, design.norms)


def _is_weak(follower: Follower) -> bool:
    assert isinstance(follower.engine, Exact)
    return amplification(np.triu(follower.engine.core.factor()[1])) > GRAM_LIMIT


def _by_qr(model: Lasso, lam: float, start: Array) -> orthogonal.Piece:
    data, penalty = model.regression, model.penalty
    (b,), (R, z) = orthogonal.orthogonal(data, penalty, lam, start), data.triangle
    return orthogonal.piece(R, z[:, 0], np.flatnonzero(b), penalty.l1 * np.sign(b))


def events(lams: Array, B: Array) -> list[Event]:
    """A piece moves the variables that are not zero at one of its ends."""
    moving = np.r_[np.zeros((1, B.shape[1]), bool), (B[:-1] != 0) | (B[1:] != 0)]
    knots, columns = np.nonzero(moving[1:] != moving[:-1])
    return [
        Event(float(lams[i]), int(j), "enters" if moving[i + 1, j] else "leaves")
        for i, j in zip(knots, columns, strict=True)
    ]
