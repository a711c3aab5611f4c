"""Kernels that are functions of the inner product x·z."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from optmodels import memory, validation
from optmodels.arrays import Array, Matrix, dense, is_sparse, squared_norms
from optmodels.design.products import DENSE_ENOUGH
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel
from optmodels.kernels.matrix import IN_BLOCKS, KernelMatrix, Points


def inner_products(A: Matrix, B: Matrix) -> Array:
    """ABᵀ as a new C-ordered array, for any mix of dense and sparse."""
    if is_sparse(A) and A.nnz > DENSE_ENOUGH * math.prod(A.shape):
        A, B = A.toarray(), dense(B)
    return np.ascontiguousarray(dense(A @ B.T))


def product_cost(X: Matrix) -> float:
    """Operations for one inner product and a cheap function of it."""
    return 30 + 2 * X.size / max(X.shape[0], 1)


def _of_products(X: Matrix, Z: Matrix, function: Callable[[Array], Array]) -> KernelMatrix:
    def evaluate(left: Points, right: Points) -> Array:
        return function(inner_products(left[0], right[0]))

    return KernelMatrix((X,), (Z,), evaluate, product_cost(X))


@dataclass(frozen=True)
class Linear(Kernel):
    """k(x, z) = x·z."""

    def features(self, X: Any) -> Matrix:
        """The feature map, which is the identity."""
        return self.read("X", X).copy()

    def distance(self, X: Any, Z: Any = None) -> Array:
        from scipy.spatial.distance import cdist

        X, Z = self._read_pair(X, Z)
        memory.require_room(X.shape[0], Z.shape[0], "The distances", IN_BLOCKS)
        return cdist(dense(X), dense(Z))

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        return _of_products(X, points, lambda products: products)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """k(x, z) = (a0 + a1·x·z)^degree.

    >>> Polynomial(2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    degree: int
    a0: float = 1.0
    a1: float = 1.0

    def __post_init__(self) -> None:
        vars(self).update(
            degree=validation.integer("degree", self.degree),
            a0=validation.scalar("a0", self.a0, least=-math.inf),
            a1=validation.scalar("a1", self.a1, strict=True),
        )

    @property
    def definite(self) -> bool:
        return self.a0 >= 0

    def count(self, columns: int) -> float:
        """How many features so many columns have; infinite if there is no real feature map."""
        return (
            math.comb(columns + self.degree - (self.a0 == 0), self.degree)
            if self.definite
            else math.inf
        )

    def features(self, X: Any) -> Array:
        """φ(X), with φ(x)·φ(z) = k(x, z): every monomial, by rising degree, suitably weighted.

        >>> Polynomial(2).features([[1, 2]]) ** 2
        array([[ 1.,  2.,  8.,  1.,  8., 16.]])
        """
        if not self.definite:
            raise InputError("A polynomial kernel with a0 < 0 has no real feature map.")
        X = self.read("X", X)
        (n, p), d = X.shape, self.degree
        count = int(self.count(p))
        way_out = "Use a lower degree, or om.kernels.Nystroem(kernel, rank)."
        memory.require_room(n, count, "The feature matrix", way_out, 1 + (2 * p + d) / count)
        # The kernel is the d-th power of an inner product of (√a0, √a1·x).
        lifted = np.c_[np.full(n, math.sqrt(self.a0)), math.sqrt(self.a1) * dense(X)]
        features = np.empty((n, count), order="F")
        for j, term in enumerate(combinations_with_replacement(range(self.a0 == 0, p + 1), d)):
            ways = math.factorial(d) // math.prod(map(math.factorial, Counter(term).values()))
            features[:, j] = math.sqrt(ways) * lifted[:, term].prod(axis=1)
        return features

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        reach = math.prod(math.sqrt(squared_norms(A).max(initial=0.0)) for A in (X, points))
        if self.degree * math.log(abs(self.a0) + self.a1 * reach + 1) > OVERFLOW:
            raise InputError(f"{self} would overflow on this X; scale X or lower a1.")

        def power(base: Array) -> Array:
            base *= self.a1
            base += self.a0
            result = base.copy()
            for bit in f"{self.degree:b}"[1:]:
                result *= result
                if bit == "1":
                    result *= base
            return result

        return _of_products(X, points, power)


# The logarithm of the largest kernel value that leaves room for sums and products.
OVERFLOW = 2 * math.log(validation.MAX_MAGNITUDE)


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """k(x, z) = tanh(a0 + a1·x·z), which is not positive semidefinite in general."""

    a0: float = 0.0
    a1: float = 1.0

    def __post_init__(self) -> None:
        for name in ("a0", "a1"):
            vars(self)[name] = validation.scalar(name, getattr(self, name), least=-math.inf)

    @property
    def definite(self) -> bool:
        return False

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        return _of_products(X, points, lambda products: np.tanh(self.a0 + self.a1 * products))
