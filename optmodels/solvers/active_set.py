"""Penalised least squares, exactly: the state of the compiled active-set method."""

from typing import Any

import numpy as np

from optmodels import compiled, memory
from optmodels.arrays import Array
from optmodels.design import inverse
from optmodels.design.factor import solve_upper
from optmodels.models.penalty import Penalty

# Columns of the factor that are computed together.
BATCH = 64


class Quadratic:
    """½bᵀGb − c·b + lam·h(b) on some of the columns, with the state to resume from."""

    def __init__(self, penalty: Penalty, rank: int, y_norm: float, G: Array | None = None) -> None:
        """`rank` bounds that of G, and `y_norm` is the size of the data behind c.

        A C-ordered `G` over all the columns is used as it is, with c = 0; otherwise see `extend`.
        """
        self.penalty, self.y_norm = penalty, y_norm
        self.ridged, self.factored = bool(penalty.l2.any()), True
        self.most_free = len(penalty.l1) if self.ridged else rank + 1
        self.columns = np.arange(size := 0 if G is None else len(G))
        self.state = s = self._allocate(size, G)
        if G is not None:
            s.terms[:], s.norms[:] = penalty.terms, np.sqrt(np.maximum(G.diagonal(), 0.0))
            s.counts[compiled.active_set.SIZE] = size

    @property
    def b(self) -> Array:
        return self.state.b[: len(self.columns)]

    def extend(self, columns: Array, gram: Array, c: Any) -> None:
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

    def start(self, b: Array) -> None:
        """Go on from this point. `factored` says whether that has left a factor to go on with."""
        s = self.state
        k = len(free := np.flatnonzero(self.penalty.smooth(b, 1.0)))
        s.b[:], s.side[free], s.order[:k] = b, 1.0, free
        s.counts[compiled.active_set.FREE], self.factored = k, False
        if k > 2 * BATCH and not self.ridged:  # LAPACK is faster, if no column is dependent
            compiled.kernels.gather(s.G, free, free, R := np.empty((k, k)))
            least = compiled.active_set.DEPENDENT * R.diagonal()
            if inverse.factor(R) and (R.diagonal() ** 2 > least).all():
                s.R[:k, :k], self.factored = R, True

    def follow(self, lams: Array) -> Array:
        """The minimiser at each penalty, one per row."""
        lams, out, done = np.array(lams, float), np.empty((len(lams), len(self.columns))), 0
        compiled.active_set.update_gradient(self.state)
        while done < len(lams):
            refactor, self.factored = self.ridged or not self.factored, True
            done = compiled.active_set.follow(self.state, lams, done, self.y_norm, refactor, out)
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

    def _allocate(self, size: int, G: Array | None = None) -> Any:
        memory.require_room(size, size, "The working set's Gram matrix", "Use a larger lam.", 2)
        free = max(min(size, self.most_free), 1)
        c, norms, b, gradient, side = np.zeros((5, size))
        return compiled.active_set.State(
            G=np.empty((size, size)) if G is None else G,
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
            queue=np.empty(size, np.int64),
            work=np.empty((2, size)),
            args=np.empty(compiled.blas.ARGUMENTS, np.int32),
            counts=np.zeros(4, np.int64),
        )
