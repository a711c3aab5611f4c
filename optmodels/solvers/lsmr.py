"""Least squares and ridge from products alone, for sparse data too large to factorise."""

from collections.abc import Iterator

import numpy as np

from optmodels.arrays import Array, or_one
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.solution import Solution

TOLERANCE = 1e-14
# A probe's component this large, after the row space is projected out, is no solver error.
IN_NULL_SPACE = 1e-6
MOST_ITERATIONS = 20000


def lsmr(data: Regression, lam: float) -> Iterator[Solution]:
    """LSMR (Fong and Saunders) on columns scaled to unit norm."""
    design = data.design
    scale = or_one(np.sqrt(design.norms**2 + lam))
    if not lam:
        # LSMR finds the solution of least scaled norm. That is the least in the user's units too if
        # the columns that take part in the null space share one scale; a random probe finds them.
        probe = np.random.default_rng(0).standard_normal(design.p)
        if design.n >= design.p:
            probe -= scale * _solve(design, design.dot(probe / scale), 0.0, scale)
        if (tied := (np.abs(probe) > IN_NULL_SPACE) & (design.norms > 0)).any():
            scale[tied] = np.exp(np.log(scale[tied]).mean())
    B = np.array([_solve(design, y, lam, scale) for y in data.Y])
    yield Solution("lsmr", B.T * (design.norms > 0)[:, None])


def _solve(design: Design, y: Array, lam: float, scale: Array) -> Array:
    from scipy.sparse import linalg

    n, root, damping = design.n, np.sqrt(design.weights), np.sqrt(lam)
    operator = linalg.LinearOperator(
        (n + design.p, design.p),
        matvec=lambda u: np.concatenate([root * design.dot(u / scale), damping * u / scale]),
        rmatvec=lambda r: (design.tdot(root * r[:n]) + damping * r[n:]) / scale,
        dtype=float,
    )
    target = np.concatenate([root * y, np.zeros(design.p)])
    options = {"atol": TOLERANCE, "btol": TOLERANCE, "conlim": 0, "maxiter": MOST_ITERATIONS}
    return linalg.lsmr(operator, target, **options)[0] / scale
