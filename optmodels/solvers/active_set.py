"""Penalised least squares, exactly: the compiled active-set method on a growing working set."""

from typing import Any

import numpy as np

from optmodels import compiled, validation
from optmodels.arrays import ROUNDING, Array, or_one
from optmodels.design.factor import solve_upper
from optmodels.design.regression import Regression
from optmodels.models.penalty import Penalty

# Columns of the factor that are computed together.
BATCH = 64
# With no more columns than this, the whole Gram matrix costs less than choosing among them.
FEW_COLUMNS = 128
# Penalties solved on the working set before one product checks them all against every column.
LOOK_AHEAD = 8
# A relative pivot below this costs the Gram matrix four digits, which the data then restore.
WEAK_PIVOT = 1e-2


class Quadratic:
    """½bᵀGb − c·b + lam·h(b) on some of the columns, with the state to resume from."""

    def __init__(self, penalty: Penalty, rank: int, y_norm: float) -> None:
        """`rank` bounds that of G, and `y_norm` is the size of the data behind c."""
        self.penalty, self.y_norm = penalty, y_norm
        self.ridged = bool(penalty.l2.any())
        self.most_free = len(penalty.l1) if self.ridged else rank + 1
        self.columns = np.empty(0, dtype=int)
        self.state = self._allocate(0)

    @property
    def b(self) -> Array:
        return self.state.b[: len(self.columns)]

    def extend(self, columns: Array, gram: Array, c: Array) -> None:
        """Add columns; `gram` has their products with the old columns and with each other."""
        old, new = len(self.columns), len(self.columns) + len(columns)
        if new > len(self.state.b):
            before = self.state
            self.state = self._allocate(min(2 * new, len(self.penalty.l1)))
            for target, source in zip(self.state, before, strict=True):
                target[tuple(map(slice, source.shape))] = source
        s = self.state
        s.G[old:new, :new], s.G[:old, old:new] = gram, gram[:, :old].T
        s.c[old:new], s.terms[:, old:new] = c, self.penalty.terms[:, columns]
        s.norms[old:new] = np.sqrt(np.maximum(gram[:, old:].diagonal(), 0.0))
        s.counts[compiled.active_set.SIZE] = new
        self.columns = np.concatenate([self.columns, columns])

    def follow(self, lams: Array) -> Array:
        """The minimiser at each penalty, one per row."""
        lams, out, done = np.array(lams, float), np.empty((len(lams), len(self.columns))), 0
        while done < len(lams):
            done = compiled.active_set.follow(self.state, lams, done, self.y_norm, self.ridged, out)
        return out

    def factor(self) -> tuple[Array, Array]:
        """The free variables' positions, and the upper triangle that factors their block."""
        k = self.state.counts[compiled.active_set.FREE]
        return self.state.order[:k], self.state.R[:k, :k]

    def slope(self) -> Array:
        """db/dlam on the present piece of a LASSO path."""
        (free, R), slope = self.factor(), np.zeros(len(self.columns))
        pull = self.state.side[free] * self.state.terms[0, free]
        slope[free] = -solve_upper(R, solve_upper(R, pull, 1))
        return slope

    def _allocate(self, size: int) -> Any:
        validation.require_room(size, size, "The working set's Gram matrix", "Use a larger lam.")
        free = max(min(size, self.most_free), 1)
        c, norms, b, gradient, side = np.zeros((5, size))
        return compiled.active_set.State(
            G=np.empty((size, size)),
            c=c,
            terms=np.empty((4, size)),
            norms=norms,
            b=b,
            gradient=gradient,
            side=side,
            order=np.empty(free, np.int64),
            R=np.empty((free, free)),
            z=np.empty(free),
            scratch=np.empty((min(BATCH, free), free + 1)),
            counts=np.zeros(3, np.int64),
        )


class ActiveSet:
    """Minimises ½·RSS + lam·h(b) over all the columns, for one penalty after another."""

    def __init__(self, data: Regression, penalty: Penalty, *, whole: bool = False) -> None:
        """`whole` forms the full Gram matrix at once, which suits a path on tall data."""
        self.data, self.design, self.penalty = data, data.design, penalty
        self.core = Quadratic(penalty, data.design.n, float(data.y_norms[0]))
        self.outside = self.design.norms > 0
        if whole or self.design.p <= FEW_COLUMNS:
            G, (self.c,) = data.gram
            columns = np.flatnonzero(self.outside)
            self.core.extend(
                columns, G if self.outside.all() else G[np.ix_(columns, columns)], self.c[columns]
            )
            self.outside[:] = False
        else:
            self.c = self.design.tdot(self.design.weights * data.Y[0])

    def follow(self, lams: Array) -> Array:
        """The minimiser at each penalty, one per row."""
        B, done = np.zeros((len(lams), self.design.p)), 0
        if not len(self.core.columns):
            self._admit(self.c[None], lams[:1], np.zeros(1))
        while done < len(lams):
            ahead = slice(done, done + LOOK_AHEAD if self.outside.any() else len(lams))
            B[ahead, self.core.columns] = self.core.follow(lams[ahead])
            if not self.outside.any():
                break
            gradients = self.design.gradients(B[ahead], self.data.Y)[0]
            done += self._admit(gradients, lams[ahead], self.data.noise(B[ahead]))
        return B

    def refine(self, lam: float, b: Array) -> Array:
        """Correct the last minimiser from the data, if the Gram matrix has cost it digits."""
        (free, R), s, columns = self.core.factor(), self.core.state, self.core.columns
        if (R.diagonal() < WEAK_PIVOT * s.norms[free]).any():
            for _ in range(2):
                exact = self.design.gradients(b[None], self.data.Y)[0][0]
                s.c[: len(columns)] += exact[columns] - s.gradient[: len(columns)]
                b = self.follow(np.array([lam]))[0]
        return b

    def _admit(self, gradients: Array, lams: Array, noise: Array) -> int:
        """Bring in the columns most at fault. Returns how many leading points had none."""
        penalty, norms = self.penalty, self.design.norms
        pulls = np.maximum(gradients * (penalty.upper > 0), -gradients * (penalty.lower < 0))
        scores = (pulls - lams[:, None] * penalty.l1) / or_one(norms)
        scores[:, ~self.outside] = -np.inf
        faulty = scores.max(axis=1) > noise + ROUNDING * self.core.y_norm
        if not faulty.any():
            return len(lams)
        first = int(faulty.argmax())
        scores = scores[first:].max(axis=0)
        count = min(
            max(int(np.count_nonzero(self.core.b)), FEW_COLUMNS // 2), int(self.outside.sum())
        )
        self._extend(np.sort(np.argpartition(-scores, count - 1)[:count]))
        return first

    def _extend(self, columns: Array) -> None:
        every = np.concatenate([self.core.columns, columns])
        gram = self.design.subset(columns).cross(self.design.subset(every))
        self.core.extend(columns, gram, self.c[columns])
        self.outside[columns] = False
