"""A family's loss under a penalty: what the path solvers solve."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from optmodels.arrays import EPS, ROUNDING, TINY, Array, or_one
from optmodels.caching import cached_property
from optmodels.design.columns import ColumnStore
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.families.base import Derivatives, Family
from optmodels.models.penalty import Penalty

# Entries of η, or of the gradient, that are held at a time, and the fewest points that they serve.
CHUNK, FEWEST_POINTS = 2**19, 10
# Rounding may excuse no more than this share of the null residual.
MOST_NOISE = 1e-10


class Null(NamedTuple):
    """The best intercepts with no coefficients; the least loss of any η; and the loss, Σr²/s,
    Σw²/s and Σw there, for residuals r, curvatures w and weights s."""

    level: Array
    saturated: float
    loss: float
    spread: float
    typical: float
    curvature: float


class Balanced(NamedTuple):
    """For some points, a residual that sums to zero as a dual point must.

    Attributes
    ----------
    loss, settled
        The loss at the point, and where the residual was taken.
    cost
        What the change of residual adds to the gap; infinite if there is no such residual.
    pearson, gradients
        Its χ², and its product with the columns.
    noise, level_error
        Its rounding error, and the sum of the point's own residual, both as weighted norms.
    """

    loss: Array
    settled: Array
    cost: Array
    pearson: Array
    gradients: Array
    noise: Array
    level_error: Array


@dataclass
class PenalisedLoss:
    """loss(offset + level + X̃b) + lam·h(b), with weights as given.

    b lists one class's coefficients after another's, and `level` is the intercept for centred
    columns. `regression` is there if the loss is Gaussian, when the family's y is its Y.
    `rounded` lets solvers read the columns in float32; a certificate never does.
    """

    design: Design
    family: Family
    penalty: Penalty
    offset: Array
    intercept: bool
    regression: Regression | None = None
    rounded: bool = False

    @property
    def classes(self) -> int:
        return len(self.offset)

    @cached_property
    def norms(self) -> Array:
        return np.tile(self.design.norms, self.classes)

    @cached_property
    def store(self) -> ColumnStore:
        return ColumnStore(self.design, self.rounded)

    def _settled(self, eta: Array) -> tuple[Array, Any]:
        """The best intercepts to add to η, and the derivatives there."""
        levels = self.family.first_guess(eta)[None] * self.intercept
        at = self.family.at(eta + levels[..., None])
        for _ in range(100 if self.intercept and self.regression is None else 0):
            if np.abs(step := self.family.level_step(at)).max() <= 1e-12:
                break
            levels = levels + np.clip(step, -1, 1)
            at = self.family.at(eta + levels[..., None])
        return levels[0], at

    @cached_property
    def at_null(self) -> tuple[Array, Any]:
        return self._settled(self.offset)

    @cached_property
    def null(self) -> Null:
        (level, at), s = self.at_null, or_one(self.family.s)
        sums = at.loss[0], (at.r**2 / s).sum(), (at.w**2 / s).sum(), at.w.sum()
        return Null(level, self.family.saturated, *map(float, sums))

    @property
    def null_level(self) -> Array:
        """`null.level`, which for centred responses takes no work."""
        return self.null.level if self.regression is None else np.zeros(self.classes)

    @cached_property
    def unit(self) -> float:
        """The weighted norm of the null residual, which gradients are measured against."""
        floor = 0.0 if self.regression is not None else EPS**0.25 * self.null.typical**0.5
        return max(self.null.spread**0.5, floor, TINY**0.25)

    def best_level(self, b: Array) -> Array:
        return self._settled(self.predictor(b[None], np.zeros((1, self.classes)))[0])[0]

    def level_step(self, b: Array, level: Array) -> Array:
        """Newton's step for the intercepts alone."""
        return self.family.level_step(self._at(b, level))[0]

    def gradient(self, b: Array, level: Array) -> Array:
        """Minus the loss's gradient in b."""
        null = self.regression is None and level is self.null.level
        at = self.at_null[1] if null else self._at(b, level)
        return self.gradients(at.r)[0]

    def _at(self, b: Array, level: Array) -> Derivatives:
        return self.family.at(self.predictor(b[None], level[None]))

    def predictor(self, B: Array, levels: Array) -> Array:
        """η for each row of B."""
        eta = self.design.dot(B.reshape(-1, self.design.p).T).T.reshape(len(B), self.classes, -1)
        eta += levels[..., None]
        if self.offset.any():
            eta += self.offset
        return eta

    def gradients(self, r: Array) -> Array:
        """Minus the loss's gradient in b, from the residuals at some points."""
        return self.design.tdot(r.reshape(-1, self.design.n).T).T.reshape(len(r), -1)

    @property
    def points_per_pass(self) -> int:
        """How many points are evaluated together: many make good products, but take room."""
        design = self.design
        room = max(design.entries // 5, CHUNK // 4) // max(design.n, design.p)
        return max(min(CHUNK // max(design.n, design.p // 4), room) // self.classes, FEWEST_POINTS)

    def noise(self, B: Array, levels: Array, typical: Array) -> Array:
        """The weighted norm of the rounding error in the residuals, where Σw²/s is `typical`."""
        size = np.abs(B) @ self.norms / self.design.total**0.5 + np.abs(levels).max(axis=1)
        size += np.abs(self.offset).max() + (self.regression is None)
        noise = 4 * ROUNDING * (self.unit + np.sqrt(typical) * size)
        return np.minimum(noise, MOST_NOISE * self.unit)

    def balanced(self, B: Array, levels: Array) -> Balanced:
        """The residuals under the best intercepts."""
        family, root = self.family, self.design.total**0.5
        eta = self.predictor(B, levels)
        at = family.at(eta)
        noise = self.noise(B, levels, np.einsum("lki,lki,i->l", at.w, at.w, 1 / or_one(family.s)))
        loss, level_error = at.loss, np.abs(at.r.sum(axis=2)).max(axis=1) / root * self.intercept
        unsettled = level_error > noise
        for _ in range(4):
            if unsettled.any():
                eta += np.clip(family.level_step(at), -1, 1)[..., None]
                at = family.at(eta, reuse=at)
                unsettled = np.abs(at.r.sum(axis=2)).max(axis=1) / root > noise
        cost = np.where(unsettled, np.inf, np.maximum(loss - at.loss, 0.0))
        return Balanced(loss, at.loss, cost, at.pearson, self.gradients(at.r), noise, level_error)

    def expansion(self, b: Array, level: Array, free: Array) -> tuple[float, Array, Array]:
        """The loss, its Hessian and minus its gradient, in some coefficients and the intercepts."""
        (slots, classes), eta = self.variables(free), self.predictor(b[None], level[None])
        at = self.family.at(eta)
        with np.errstate(over="ignore", invalid="ignore"):
            H = self.family.hessian(self.store.A, slots, classes, eta[0], at.w[0])
            slope = (self.store.A[slots] @ at.r[0].T)[np.arange(len(slots)), classes]
        return at.loss[0], H, slope

    def reduce_orderings(self, b: Array, level: Array, free: Array, work: Any, merge: Any) -> Any:
        """`merge` what work(D, differences) makes of the family's `orderings`: for each pair, the
        difference in its rows of those variables, and in η."""
        from scipy import sparse

        high, low = self.family.orderings()  # type: ignore[misc]
        eta, (slots, classes) = (
            np.append(self.predictor(b[None], level[None]), 0.0),
            self.variables(free),
        )
        Z = sparse.coo_array(self.store.A[slots])
        places = classes[Z.row] * self.design.n + Z.col, Z.row
        A = sparse.csr_array((Z.data, places), (len(eta), len(slots)))
        return work(A[high] - A[low], eta[high] - eta[low])

    def variables(self, chosen: Array) -> tuple[Array, Array]:
        """The store's slots and the classes of some coefficients, followed by the intercepts'."""
        classes, columns = np.divmod(chosen, self.design.p)
        every = np.arange(self.classes * self.intercept)
        return np.concatenate([self.store.slots(columns), 0 * every]), np.concatenate(
            [classes, every]
        )

    def lift(self, B: Array, chosen: Array) -> Array:
        """What `level` is above the intercept of the store's columns; B is over `chosen` only."""
        classes, columns = np.divmod(chosen, self.design.p)
        return (B * self.store.rest[columns]) @ (classes[:, None] == np.arange(self.classes))
