"""The certificate of every SVM: a primal point beside a feasible point of its BoxQP."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optmodels.arrays import EPS, ROUNDING, TINY, Array, denoised, excess, or_one
from optmodels.design.matrix import Design
from optmodels.models.box_qp import BoxQP
from optmodels.solution import Certificate

# Rounding may excuse no more than this share of f's unit, however large the terms of f.
MOST_NOISE = 1e-4
# A fit whose ‖β‖² is this share of its terms has β = 0, and its gap is taken relative to that.
NO_MARGIN = 1e-10


@dataclass(frozen=True)
class Primal:
    """β and the levels, with what they imply for each training row.

    Attributes
    ----------
    weights
        The rows' weights in β, which the dual point gives.
    f, noise
        β·φ(x) on the centred rows, without the levels, and its rounding error.
    coef, centre
        β where it is written down, and what the centring took out of f.
    mismatch, residuals
        How far the point is from the one that the dual point implies: its share of the gap, and
        the KKT residuals.
    """

    weights: Array
    f: Array
    noise: Array
    norm_squared: float
    coef: Any = None
    centre: Any = 0.0
    levels: Any = None
    mismatch: float = 0.0
    residuals: dict[str, float] = field(default_factory=dict)

    @classmethod
    def on_features(cls, design: Design, problem: BoxQP, a: Array, coef: Array | None) -> "Primal":
        """With no `coef`, β is the one that `a` implies."""
        v = problem.by_row(a, design.n)
        implied = design.tdot(v)
        coef = implied if coef is None else coef
        f, sized = design.dot(coef), np.abs(coef)
        reach = np.sqrt(np.sum(problem.by_row(np.abs(a), design.n).T ** 2 / or_one(design.weights)))
        sizes = (design.norms * reach + sized.T).T
        apart = excess(coef - implied, 4 * ROUNDING * sizes)
        return cls(
            v,
            f,
            ROUNDING * (np.abs(f) + 4 * design.norms @ sized / design.total**0.5),
            float(np.vdot(coef, coef)),
            coef,
            design.centre @ coef,
            mismatch=float(np.vdot(apart, apart)) / 2,
            residuals={"β = Σαyx": float((apart / or_one(sizes)).max())},
        )

    def levelled(self, problem: BoxQP, a: Array, level: float | None, unit: float) -> "Primal":
        """With the best levels, or those whose mean is `level`; `unit` is f's."""
        mismatch = self.mismatch
        if problem.totals is None:
            levels, mass = np.array([a.sum() if level is None else level]), np.abs(a).sum()
            apart = float(excess(levels[0] - a.sum(), ROUNDING * mass))
            balance, mismatch = {"b = Σαy": apart / float(mass or 1.0)}, mismatch + apart**2 / 2
        else:
            levels = problem.best_levels(problem.target - problem.pick(self.f))
            if level is not None:
                levels += level - levels.mean()
            off = np.abs(problem.sums(a) - problem.totals) / or_one(problem.sums(np.abs(a)))
            balance = {"Σαy": float(off.max())}
        height = np.abs(levels).max()
        # Targets are rounded to f's unit. With none, f may be far smaller and still exact.
        targets, unit = (unit, unit) if problem.target.any() else (0.0, max(unit, height))
        noise = np.minimum(self.noise + ROUNDING * (targets + height), MOST_NOISE * unit)
        return replace(
            self, levels=levels, noise=noise, mismatch=mismatch, residuals=self.residuals | balance
        )

    def scaled(self, factor: float) -> "Primal":
        """The point whose f is so many times this one's."""
        linear = ("weights", "f", "noise", "coef", "centre", "levels")
        parts = {key: factor * part for key in linear if (part := vars(self)[key]) is not None}
        return replace(self, **parts, norm_squared=factor**2 * self.norm_squared)


def least_scale(problem: BoxQP, a: Array, variance: float, unit: float) -> float:
    """The smallest objective that a gap is taken relative to."""
    if not problem.target.any():
        return NO_MARGIN * variance * float(np.abs(a).sum()) ** 2
    if len(problem.starts) == 2:  # the tube's width costs Σα apiece, and is known only to rounding
        return EPS**0.5 * unit * float(np.abs(a).sum())
    return 0.0


def certified(
    problem: BoxQP, a: Array, at: Primal, least: float, tol: float
) -> tuple[float, Certificate]:
    """The objective and its certificate. The gap is a sum of terms that are each zero at the
    optimum, so nothing cancels."""
    e = problem.target - problem.pick(at.f) - problem.spread(at.levels)
    beyond = -problem.signs * denoised(e, problem.pick(at.noise))
    alpha, slack, half_norm = np.abs(a), np.maximum(-beyond, 0.0), at.norm_squared / 2
    fixed = at.levels[0] ** 2 / 2 if problem.totals is None else problem.totals @ at.levels
    terms, residuals = {"α·(y·f − 1 + ξ) = 0": alpha @ (beyond + slack)}, dict(at.residuals)
    if problem.hard:
        loss, shortfall, residuals["y·f ≥ 1"] = 0.0, -(alpha @ slack), float(slack.max())
        # Dividing f by 1 − ξ would make the margin hold, at this cost.
        repair = half_norm * ((1 - min(slack.max(), 0.999)) ** -2 - 1)
    else:
        caps = problem.upper - problem.lower
        loss, shortfall, repair = caps @ slack, 0.0, 0.0
        terms["μ·ξ = 0"] = (caps - alpha) @ slack
    objective = float(half_norm + loss + fixed)
    shortfall += at.mismatch + sum(terms.values())
    scale = max(abs(objective), abs(half_norm), least, TINY**0.5)
    residuals |= {name: float(term / scale) for name, term in terms.items()}
    gap = float(max(shortfall + repair, 0.0) / scale)
    return objective, Certificate(gap, float(objective - shortfall), residuals, tol)
