"""A hard margin by the interior point, as a soft one whose C is large enough."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optmodels.arrays import EPS, ROUNDING, Array
from optmodels.models.machine_certificate import MOST_NOISE
from optmodels.models.svm import HardMarginSVM
from optmodels.solvers.interior_point import InteriorPoint
from optmodels.solvers.linear import Linear

# A cap that can be lowered by this factor is worth solving again for.
LOOSE = 1e3


def hard_margin(
    model: HardMarginSVM, linear: Linear, to_coef: Callable[[Array], Any]
) -> Iterator[tuple[Array, Array]]:
    """(w, a). Raises InfeasibleError if there is no margin, or none that rounding would leave.

    `to_coef` gives the weights of the model's own features, if it has any.
    """
    beta, closest = _separator(model, linear)
    duals = [closest]
    if beta is not None:
        size = model.K.diagonal.max() if model.explicit is None else 0.0
        ceiling = 1 / (EPS * size) if size else np.inf
        # Any separator's ‖β‖² exceeds the optimum's, which is Σα. A cap far above that costs the
        # multipliers their digits, so a much shorter separator sets another.
        last = np.inf
        while (cap := min(2 * float(beta @ beta), ceiling)) < last / LOOSE:
            for w, a in _capped(linear, last := cap).solutions():
                yield w, a
                duals, margin = [a], _margin(linear, linear.errors(w))
                if margin > 0.1 and w[:-1] @ w[:-1] < margin**2 * (beta @ beta):
                    beta = w[:-1] / margin
        if (coef := to_coef(beta)) is not None:
            design = model.feature_design
            if ROUNDING * design.raw_norms @ np.abs(coef) < MOST_NOISE * design.total**0.5:
                return  # the separator is a true one
        if size:  # a multiplier that reaches this cap shows hulls whose margin rounding blurs
            duals += [a for _, a in _capped(linear, MOST_NOISE / (ROUNDING * size)).solutions()]
    for a in duals:
        model.refute(linear.box.by_row(np.abs(a), model.n), last_resort=True)


def _margin(linear: Linear, e: Array) -> float:
    """The least y·f."""
    return float((1 - linear.box.target * e).min())


def _capped(linear: Linear, cap: float) -> Linear:
    box = linear.box
    lower, upper = np.maximum(box.lower, -cap), np.minimum(box.upper, cap)
    return replace(linear, box=replace(box, lower=lower, upper=upper))


def _separator(model: HardMarginSVM, linear: Linear) -> tuple[Array | None, Array]:
    """A β under which y·f ≥ 1, if one is found, and the dual point whose hulls came closest.

    Minimising the hinge loss alone either separates the classes, or ends with a dual point that
    is in both convex hulls.
    """
    box = linear.box
    hinge = replace(_capped(linear, 1.0), ridge=0.0).piecewise(np.arange(len(box)))
    closest, least = np.ones(len(box)), np.inf
    for careful in (False, True)[: 1 + hinge.affords_care]:
        solver = InteriorPoint(hinge, careful=careful)
        duals: list[Array] = []
        for _ in solver.iterate():
            if (margin := _margin(linear, solver.e)) > 0.1:
                return solver.w[:-1] / margin, closest
            duals = [np.abs(solver.a), *duals[:5]]
            if (apart := np.linalg.norm(hinge.A @ solver.a) / (duals[0].sum() or 1.0)) < least:
                closest, least = duals[0], float(apart)
        for alpha in duals:
            model.refute(box.by_row(alpha, model.n))
    return None, closest
