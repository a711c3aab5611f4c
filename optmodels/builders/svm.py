"""Twins of the support vector machines: the lecture's primal and dual, for any of their losses."""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from optmodels.arrays import EPS, Array, dense, or_one
from optmodels.builders.twin import (
    FIRST,
    Attempt,
    Twin,
    has_room,
    kernel_features,
    require_convex,
    scaled_columns,
)
from optmodels.design.products import scale_rows
from optmodels.models.machine import Machine
from optmodels.models.svm import NuSVM
from optmodels.solution import Solution

# The largest share of α, or of the margin, that may be taken for a solver's speck.
SPECK = 1e-5
# Caps on α are cut to this many of its units.
FAR = 1e6


class Scaled:
    """A machine's margins in scaled variables: y·(Au + G·levels − target) ≥ −ξ.

    For a classifier y holds the labels, and y·target is 1.

    Attributes
    ----------
    A
        Each constraint's features less `centre`, scaled so that β = units·u.
    size, reach
        The units of α and of f; their product is the objective's.
    caps
        The bounds on α in its unit; infinite for a hard margin.
    """

    def __init__(self, model: Machine, attempt: Attempt) -> None:
        self.model, self.box = model, (box := model.problem)
        self.y, caps, copies = box.signs, box.upper - box.lower, -(-len(box) // model.n)
        self.hard, self.free_sum = box.hard, box.totals is None
        if model.featured:
            if model.low_rank:  # before the features are formed
                require_convex(model, copies)
            design = model.feature_design
            A, self.centre = scaled_columns(design, np.ones(design.p), box.rows, copies)
            spreads = design.norms / design.total**0.5
        else:
            L = kernel_features(model, copies)[0][box.rows]
            self.centre = L.mean(axis=0) * model.centred
            A = L - self.centre
            spreads = np.sqrt((A**2).mean(axis=0))
        self.reach = model.f_unit
        if box.channels is not None:  # each class has its own copy of the features
            blocks = [
                scale_rows(sparse.csr_array(A), 1.0 * (box.channels == k)) for k in range(box.width)
            ]
            A, spreads = sparse.hstack(blocks, format="csr"), np.tile(spreads, box.width)
            A.eliminate_zeros()
        # α is near its cap where the classes overlap, and near 1/variance where they do not.
        separable = self.reach / or_one(spreads @ spreads)
        if attempt.earlier is not None and (alpha := np.abs(attempt.earlier.dual)).any():
            self.size = float(alpha @ alpha / alpha.sum() * 10 * attempt.zoom**0.5)
        elif self.hard or attempt.zoom < 1:
            self.size = min(separable / attempt.zoom**2, caps.mean())
        else:
            self.size = caps.mean()
        self.units = self.reach / np.sqrt(spreads**2 + self.reach / self.size)
        self.A = scale_rows(A.T, self.units / self.reach).T
        self.curvature, self.target = (
            self.units**2 / (self.size * self.reach),
            box.target / self.reach,
        )
        self.G = sparse.csr_array((np.ones(len(box)), (np.arange(len(box)), box.groups)))
        self.totals = None if box.totals is None else box.totals / self.size
        # A cap that no α comes near changes nothing but the solver's scaling.
        self.caps = caps if self.hard else np.minimum(caps / self.size, FAR)

    def coef(self, u: Any) -> Any:
        return self._weights(u) if self.model.linear else None

    def _weights(self, u: Any) -> Any:
        beta = cp.multiply(self.units, u)
        return cp.reshape(beta, (-1, self.box.width), order="F") if self.box.width else beta

    def solution(self, alpha: Array, u: Array, levels: Array) -> Solution:
        """Of α and the margin's slack, whichever is smaller is a solver's speck, and so is zero."""
        caps, largest = self.box.upper - self.box.lower, np.abs(alpha).max()
        beyond = self.y * (self.A @ u + self.G @ levels - self.target)
        alpha = np.where(alpha < largest * np.clip(beyond, EPS, SPECK), 0.0, alpha)
        alpha = np.where(caps - alpha < largest * np.clip(-beyond, EPS, SPECK), caps, alpha)
        # Where no α is at its cap, a speck of slack can cost more than widening f to remove it.
        widen = 1 + 2 * np.clip(-beyond.min(), 0.0, SPECK) * (alpha < caps / 2).all()
        featured = self.model.featured
        coef = self._weights(widen * u).value if featured else None
        intercept = widen * self.reach * levels[0] if self.free_sum and featured else None
        return Solution("", coef, intercept, self.y * alpha)


def primal(model: Machine, attempt: Attempt = FIRST) -> Twin:
    """Minimise ½‖β‖² + C·Σξ subject to y(x·β + β₀) ≥ 1 − ξ and ξ ≥ 0."""
    data = Scaled(model, attempt)
    u, levels = (
        cp.Variable(len(data.units), name="coef"),
        cp.Variable(data.G.shape[1], name="level"),
    )
    margins = cp.multiply(data.y, data.A @ u + data.G @ levels - data.target)
    loss = cp.sum_squares(cp.multiply(np.sqrt(data.curvature), u)) / 2
    loss += (
        cp.sum_squares(levels) * data.reach / (2 * data.size)
        if data.free_sum
        else data.totals @ levels
    )
    if data.hard:
        constraints = {"margin": margins >= 0}
    else:
        slack = cp.Variable(len(data.y), name="slack")
        constraints = {"margin": margins >= -slack, "slack": slack >= 0}
        loss += data.caps @ slack

    def recover(twin: Twin) -> Solution:
        return data.solution(twin.multipliers["margin"], u.value, levels.value)

    coef, intercept = data.coef(u), cp.Constant(np.zeros(data.box.width or ()))
    if model.intercept:
        intercept = (
            data.reach * cp.mean(levels) - data.centre @ cp.multiply(data.units, u) + model.baseline
        )
    if isinstance(model, NuSVM):  # the fit reports f/ρ
        rho = data.reach * (levels[1] - levels[0]) / 2
        coef, intercept = None if coef is None else coef / rho, intercept / rho
    scales = dict.fromkeys(constraints, data.reach)
    return Twin(
        cp.Minimize(loss), data.size * data.reach, coef, intercept, recover, constraints, scales
    )


def dual(model: Machine, attempt: Attempt = FIRST) -> Twin:
    """Maximise Σα − ½ΣΣαᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to Σαy = 0 and 0 ≤ α ≤ C.

    Where K has low rank, the double sum is written as ‖β‖² with β = Σαyφ(x).
    """
    data = Scaled(model, attempt)
    (n, rank), y = data.A.shape, data.y
    alpha = cp.Variable(n, name="alpha")
    signed = cp.multiply(y, alpha)
    constraints = {} if data.free_sum else {"balance": data.G.T @ signed == data.totals}
    constraints["lower"] = alpha >= 0
    if not data.hard:
        constraints["upper"] = alpha <= data.caps
    scales: dict[str, Any] = dict.fromkeys(constraints, data.size)
    pull, root = data.A.T @ signed, np.sqrt(data.curvature)
    # OSQP converges better on K itself, and ECOS needs a factor in any case.
    whole = attempt.solver == "osqp" and attempt.zoom == 1 and has_room(n, n)
    if not whole and (model.featured or attempt.solver == "ecos" or rank < n / 2 or data.box.width):
        v = cp.Variable(rank, name="beta")
        constraints["expansion"] = pull - cp.multiply(root, v) == 0
        scales["expansion"] = data.size * data.reach / data.units
        norm_squared, u = cp.sum_squares(v), cp.multiply(1 / root, v)
    else:
        factor = dense(data.A) / root * y[:, None]
        norm_squared = cp.quad_form(alpha, cp.psd_wrap(factor @ factor.T))
        u = cp.multiply(1 / data.curvature, pull)
    bias = data.size / data.reach * cp.sum(signed, keepdims=True)
    if data.free_sum:
        norm_squared += data.reach / data.size * cp.sum_squares(bias)

    def recover(twin: Twin) -> Solution:
        """The primal point is in the multipliers, where it suffers no cancellation."""
        found = constraints["expansion"].dual_value if "expansion" in constraints else u.value
        levels = bias.value if data.free_sum else constraints["balance"].dual_value
        return data.solution(data.size * alpha.value, found, np.ravel(levels))

    goal = cp.Maximize(data.target @ signed - norm_squared / 2)
    return Twin(goal, data.size * data.reach, data.coef(u), None, recover, constraints, scales)
