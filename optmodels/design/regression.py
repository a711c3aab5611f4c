"""A design with its responses, and the summaries of both that squared loss needs."""

from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from optmodels import compiled, memory, threads
from optmodels.arrays import EPS, ROUNDING, Array, or_one, read_only
from optmodels.caching import cached_property
from optmodels.design.factor import (
    GRAM_CONDITION,
    REFINED_GRAM_CONDITION,
    Factor,
    amplification,
    cholesky,
    factorise,
    independent_rows,
    row_space,
    solve_upper,
    triangularise,
)
from optmodels.design.matrix import TILE_ENTRIES, Design
from optmodels.design.precise import precise_gradient

# Entries of X below which careful methods cost no more than a call's overhead.
SMALL = 2**16
# Sparse data are factorised up to this many columns for Cholesky, and operations for QR.
SPARSE_COLUMNS, SPARSE_FLOPS = 3000, 1e10
# Rounding may excuse no more than this share of ‖y‖, however large the coefficients.
MOST_NOISE = 1e-2

# Up to this amplification, a large problem's error is a few roundings of its largest coefficient.
BENIGN = 8.0


class Regression:
    """‖y − Xb − b₀‖² in the weighted norm, with the intercept eliminated by centring.

    Attributes
    ----------
    Y, y_centre, y_norms
        The centred responses, one per row of Y; what was subtracted; their weighted norms.
    """

    def __init__(self, design: Design, y: Array) -> None:
        self.design = design
        self.raw = Y = read_only(np.ascontiguousarray(y.reshape(design.n, -1).T))
        self.Y, (self.y_centre, self.y_norms) = np.empty(Y.shape), (stats := np.empty((2, len(Y))))
        compiled.moments.centre(Y, design.weights, design.heaviest, design.centred, self.Y, stats)
        self._factors: dict[float, Factor | None] = {}

    def afresh(self) -> Self:
        """The same data, with no summary computed yet."""
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__())
        return other

    def __getstate__(self) -> dict[str, Any]:
        derived = ("gram", "outer", "triangle", "basis")
        return {k: v for k, v in vars(self).items() if k not in derived} | {"_factors": {}}

    @property
    def y_spreads(self) -> Array:
        """Each response's weighted norm about its mean."""
        weights = self.design.weights
        return Design(read_only(self.Y.T), weights, centred=True, name="y").spreads

    def intercepts(self, B: Array) -> Array:
        """The best intercept for each row of coefficients."""
        return self.y_centre - B @ self.design.centre

    def noise(self, B: Array) -> Array:
        """The norm of the rounding error in the residual of each row of coefficients."""
        size = self.y_norms + np.abs(B) @ self.design.norms
        return np.minimum(ROUNDING * size, MOST_NOISE * self.y_norms)

    @cached_property
    def gram(self) -> tuple[Array, Array]:
        """X̃ᵀSX̃, and X̃ᵀSy as one row per response."""
        return self.design.gram(self.Y)

    @cached_property
    def outer(self) -> Array:
        """X̃X̃ᵀ."""
        return self.design.outer()

    @cached_property
    def triangle(self) -> tuple[Array, Array]:
        """R and Qᵀy from S^½X̃ = QR, built up over tiles of rows; Q = I if X is wide."""
        design = self.design
        width = design.p + len(self.Y)
        memory.require_room(min(design.n, width), width, "The QR factor", "Use fewer columns.", 6)

        def tile(rows: slice) -> Array:
            block = np.empty((rows.stop - rows.start, width), order="F")
            block[:, : design.p], block[:, design.p :] = design.rows(rows), self.Y[:, rows].T
            if design.weighted:
                block *= np.sqrt(design.weights[rows, None])
            return block

        if design.n < design.p:
            block = tile(slice(0, design.n))
            return block[:, : design.p], block[:, design.p :]
        first, *rest = threads.slices(design.n, max(4 * width, TILE_ENTRIES // 4 // width))
        with threads.threaded_blas(design.n * width**2 if width > 256 else 0):
            R = triangularise(tile(first))
            for rows in rest:
                R = lapack.dtpqrt(0, min(width, 16), R, tile(rows), overwrite_b=True)[0]
        return R[:, : design.p], R[:, design.p :]

    @cached_property
    def column_noise(self) -> Array:
        """How well each column is known: QR's error, plus the rounding of the entries as given."""
        design = self.design
        size = np.sqrt(max(design.rows_summed, design.p))
        return ROUNDING * size * design.norms + 4 * EPS * design.raw_norms

    @cached_property
    def basis(self) -> Array | None:
        """An orthonormal basis of the rows of X̃; None at full column rank."""
        design, A = self.design, self.triangle[0]
        if design.n < design.p:
            keep = design.weights > 0
            keep[design.heaviest] = not design.centred  # centred rows sum to zero
            if keep.any() and (basis := independent_rows(A[keep], self.column_noise)) is not None:
                return basis
        return row_space(A, self.column_noise)

    def factor(self, lam: float = 0.0) -> Factor | None:
        """The cheapest factor that the conditioning allows; None for large sparse data."""
        if lam not in self._factors:
            n, p, sparse = self.design.n, self.design.p, self.design.sparse
            factor = None
            if n >= p and not (sparse and p > SPARSE_COLUMNS):
                factor = self._trusted_cholesky(lam) or self._deficient_cholesky(lam)
            if factor is None and not (sparse and n * p * max(min(n, p), 1000) > SPARSE_FLOPS):
                factor = self.qr_factor(lam)
            self._factors = {lam: factor}
        return self._factors[lam]

    def qr_factor(self, lam: float, method: str = "qr") -> Factor:
        return factorise(method, *self.triangle, self.basis, lam)

    def cholesky_factor(self, lam: float) -> Factor | None:
        G, products = self.gram
        R = cholesky(G, lam)
        return None if R is None else Factor("normal", R, None, solve_upper(R, products.T, 1))

    @property
    def small(self) -> bool:
        return self.design.n * self.design.p < SMALL

    def _trusted_cholesky(self, lam: float) -> Factor | None:
        factor = self.cholesky_factor(lam)
        if factor is None or not (factor.R.diagonal() > self.design.p * self.column_noise).all():
            return None
        limit = GRAM_CONDITION if self.small else REFINED_GRAM_CONDITION
        return factor if factor.amplification <= limit else None

    def _deficient_cholesky(self, lam: float) -> Factor | None:
        """Pivoted Cholesky, for columns that are either clearly independent or exactly dependent.

        That is how dummy variables behave. The Gram matrix proposes; the data confirm.
        """
        if self.small:
            return None
        (G, products), p = self.gram, self.design.p
        scale = or_one(self.design.norms + self.column_noise * REFINED_GRAM_CONDITION**2)
        U, order, rank, _ = lapack.dpstrf(G / np.outer(scale, scale), REFINED_GRAM_CONDITION**-2)
        order -= 1
        U = np.triu(U[:rank]) * scale[order]
        leading, basic, dependent = U[:, :rank], order[:rank], order[rank:]
        if rank == p or (growth := amplification(leading)) > REFINED_GRAM_CONDITION:
            return None
        null = np.empty((p - rank, p))
        null[:, basic], null[:, dependent] = -solve_upper(leading, U[:, rank:]).T, np.eye(p - rank)
        gradients, squares = self.design.gradients(null, np.zeros((1, self.design.n)))
        explained = solve_upper(leading, gradients[:, basic].T, 1)
        if (squares - (explained**2).sum(axis=0) > (np.abs(null) @ self.column_noise) ** 2).any():
            return None
        A = U[:, np.argsort(order)]
        Z = solve_upper(leading, products[:, basic].T, 1)
        return factorise("normal", A, Z, row_space(A, growth * self.column_noise), lam)

    def worth_refining(self, factor: Factor) -> bool:
        """Whether the factor's solution may lack digits that residuals can restore."""
        return bool(factor.rank) and (self.small or factor.amplification > BENIGN)

    def gradients(self, B: Array, residuals: Array | None = None) -> tuple[Array, Array]:
        """X̃ᵀSr and rᵀSr from the data, for each row of B; see `Design.gradients`."""
        return self.design.gradients(B, self.Y, residuals)

    def precise_gradient(self, response: int, b: Array) -> Array:
        """[X 1]ᵀS(y − [X 1]b) in twice the working precision; b is a (high, low) pair of rows."""
        high, low = precise_gradient(self.design.X, self.raw[response], self.design.weights, b)
        return high + low
