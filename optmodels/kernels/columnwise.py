"""Kernels that combine a kernel on each column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Matrix, dense
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel
from optmodels.kernels.matrix import KernelMatrix, Points


def _of_columns(
    X: Matrix, Z: Matrix, term: Callable[[Array, Array], Array], combine: np.ufunc, degree: int = 1
) -> KernelMatrix:
    def evaluate(left: Points, right: Points) -> Array:
        A, B = dense(left[0]), dense(right[0])
        K = np.full((len(A), len(B)), float(combine.identity))
        with np.errstate(over="ignore", invalid="ignore"):
            for x, z in zip(A.T, B.T, strict=True):
                combine(K, term(x[:, None], z), out=K)
            K **= degree
        if not np.isfinite(K).all():
            raise InputError("The kernel overflows on this X; scale X.")
        return K

    return KernelMatrix((X,), (Z,), evaluate, cost=100 * X.shape[1])


@dataclass(frozen=True)
class Anova(Kernel):
    """k(x, z) = (Σₖ exp(−σ(xₖ − zₖ)²))^degree: kernlab's `anovadot`."""

    sigma: float = 1.0
    degree: int = 1

    def __post_init__(self) -> None:
        validation.scalar("sigma", self.sigma, strict=True)
        validation.integer("degree", self.degree)

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        return _of_columns(
            X, points, lambda x, z: np.exp(-self.sigma * (x - z) ** 2), np.add, self.degree
        )


@dataclass(frozen=True)
class Spline(Kernel):
    """k(x, z) = Πₖ (1 + xz(1 + m) − (x + z)m²/2 + m³/3) with m = min(xₖ, zₖ).

    This is kernlab's `splinedot`. It is positive semidefinite on non-negative data.
    """

    @property
    def definite(self) -> bool:
        return False

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        def term(x: Array, z: Array) -> Any:
            m = np.minimum(x, z)
            return 1 + x * z * (1 + m) + m * m * (m / 3 - (x + z) / 2)

        return _of_columns(X, points, term, np.multiply)
