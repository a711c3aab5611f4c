"""Squared loss on several responses under a grouped penalty, by Newton's method on the norms.

Since a·‖b‖ is the least of ½(‖b‖²/d + a²d) over d ≥ 0, the problem is a ridge regression whose
weights d are still to be chosen. For given d, one system (G + D⁻¹)B = C serves all the responses.
What is left is smooth and convex in d: with V = D⁻¹B, which is minus the loss's gradient, its slope
is ½(a² − ‖Vⱼ‖²) and its Hessian is P∘VVᵀ, where P = (G⁻¹ + D)⁻¹.
"""

import numpy as np
from scipy.linalg import lapack

from optmodels.arrays import EPS, ROUNDING, Array, or_one
from optmodels.design import inverse
from optmodels.design.columns import times_few
from optmodels.models.penalty import Penalty
from optmodels.solvers.active_set import Quadratic

# An expansion is kept while each step cuts the error by this factor.
FAST = 0.3
# Expansions after which a penalty is left as it is, and how often one step may be shortened.
MOST_EXPANSIONS, MOST_CUTS = 50, 12
# The weight that stands in for zero, on a column of unit norm.
LEAST_WEIGHT = 1e-13
# From this size and up to this bound on its condition number, a first expansion is in float32.
ROUNDED_SIZE, ROUNDED_CONDITION = 100, 1e6

# A step that runs off fails its own test, or in the end the certificate.
_MAY_DIVERGE = np.errstate(over="ignore", invalid="ignore")


class GroupNorms:
    """½·tr BᵀGB − tr CᵀB + Σ aⱼ‖Bⱼ‖ for columns of unit norm, where B = DV has a row for each."""

    def __init__(self, G: Array, C: Array, d: Array) -> None:
        self.G, self.C, self.d, self.V = G, C, d, np.zeros(C.shape)
        self.gradient: Array = C
        self.steps = 0

    @property
    def B(self) -> Array:
        return self.d[:, None] * self.V

    @_MAY_DIVERGE
    def solve(self, a: Array, allowed: Array, unit: float) -> bool:
        """Whether each gradient came within `allowed` of optimal; `unit` is the size of y."""
        ceiling, anchor = np.inf, (self.d, self.V)
        rounded = len(a) >= ROUNDED_SIZE and len(a) * self.d.max() <= ROUNDED_CONDITION
        for expansions in range(MOST_EXPANSIONS):
            value = self._ridge(a, np.float32) if rounded and not expansions else np.nan
            if np.isnan(value):
                value = self._ridge(a)
            if expansions and not value <= ceiling:
                value = self._search(a, *anchor, ceiling)
            if not value <= ceiling:
                self.d, self.V = anchor
                return False
            size = unit + self.d @ _lengths(self.V)
            ceiling, anchor = value + ROUNDING * size**2, (self.d, self.V)
            self._expand()
            if self.iterate(a, allowed, unit):
                return True
        return False

    def iterate(self, a: Array, allowed: Array, unit: float) -> bool:
        """The same with the last expansion alone, for as long as it serves."""
        last, noise = np.inf, ROUNDING * (unit + self.d @ _lengths(self.V))
        while not (error := (self._violations(a) / (allowed + noise)).max()) <= 1:
            if not error < FAST * last:
                return False
            self.step(a)
            last = error
        return True

    @_MAY_DIVERGE
    def step(self, a: Array) -> None:
        """Newton's step for ‖Vⱼ‖ = aⱼ, scaled so as to be exact if no group turns."""
        self.V = self.V + self._damped(self.gradient - self.V)
        lengths = _lengths(self.V)
        norms = self._model_minimum(self.d * a, lengths - a)
        change = self.V * ((norms - self.d * a) / or_one(lengths))[:, None]
        self.steps += 1
        self.d, self.V = norms / a, self.V - self._damped(times_few(self.G, change))
        self.gradient = self.C - times_few(self.G, self.B)

    def _violations(self, a: Array) -> Array:
        apart = _lengths(self.gradient - self.V * (a / or_one(_lengths(self.V)))[:, None])
        return np.where(self.d > 0, apart, _lengths(self.gradient) - a)

    def _ridge(self, a: Array, kind: type = float) -> float:
        """Invert G + D⁻¹ and set V to suit d. Returns the objective in d; NaN if that fails."""
        self.ridge = 1 / np.maximum(self.d, LEAST_WEIGHT)
        A: Array = self.G.astype(kind)
        A.flat[:: len(A) + 1] += self.ridge + 16 * EPS
        if not inverse.factor(A):
            return np.nan
        B = lapack.dpotrs(A.T, self.C, lower=True)[0] if kind is float else None
        self.inverse = inverse.invert(A)
        self.V = self._damped(self.C) if B is None else self.ridge[:, None] * B
        self.gradient = self.C - times_few(self.G, B := self.B)
        return (a**2 @ self.d + np.vdot(B, self.V - self.gradient - self.C)) / 2

    def _expand(self) -> None:
        """State the quadratic model of the norms."""
        m, W = len(self.d), self.inverse
        # P = D⁻¹ − D⁻¹WD⁻¹, but its diagonal would cancel, so that is taken from D⁻¹WG.
        Z = self.V * (self.ridge / or_one(_lengths(self.V)))[:, None]
        H = Z @ -Z.T
        H *= W
        H.flat[:: m + 1] = (
            np.abs(self.ridge * np.einsum("ij,ij->i", W, self.G)) * (1 + 1e-11) + EPS**2
        )
        self.model = Quadratic(Penalty(m, lower=0.0), m, 0.0, H)
        self.model.start(self.d * _lengths(self.V))

    def _damped(self, E: Array) -> Array:
        """(I + GD)⁻¹E, for the d of the last expansion."""
        return self.ridge[:, None] * times_few(self.inverse, E.astype(self.inverse.dtype))

    def _model_minimum(self, norms: Array, pull: Array) -> Array:
        state = self.model.state
        state.c[:] = pull + state.G @ norms
        return self.model.follow(np.zeros(1))[0]

    def _search(self, a: Array, d: Array, V: Array, ceiling: float) -> float:
        """Go back to the last expansion and take the unscaled step, which must descend."""
        lengths = np.maximum(_lengths(V), EPS * a)
        goal = self._model_minimum(d * lengths, (lengths - a**2 / lengths) / 2) / lengths
        for cuts in range(MOST_CUTS):
            self.d = d + (goal - d) / 3**cuts
            if (value := self._ridge(a)) <= ceiling:
                break
        return value


def _lengths(V: Array) -> Array:
    return np.sqrt(np.einsum("jk,jk->j", V, V))
