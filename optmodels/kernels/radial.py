"""Kernels that are functions of the distance ‖x − z‖."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optmodels import compiled, validation
from optmodels.arrays import Array, Matrix, dense, is_sparse, squared_norms
from optmodels.design.matrix import Design
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel
from optmodels.kernels.matrix import KernelMatrix, Points
from optmodels.kernels.products import inner_products, product_cost

# Expanding γ‖x − z‖² into products loses γ‖x‖² units in the last place. These are the values of
# γ‖x‖² up to which float64 keeps twelve digits, and float32 five or six.
DOUBLE_REACH, SINGLE_REACH = 2e3, 60.0


def _of_distances(X: Matrix, Z: Matrix, function: Callable[[Array], Array]) -> KernelMatrix:
    """Distances from differences: slower than from products, but exact under any offset."""
    from scipy.spatial.distance import cdist

    def evaluate(left: Points, right: Points) -> Array:
        A, B = left[0], right[0]
        if is_sparse(A) and is_sparse(B):
            used = np.union1d(A.indices, B.indices)
            A, B = A[:, used], B[:, used]
        return function(cdist(dense(A), dense(B)))

    return KernelMatrix((X,), (Z,), evaluate, 10 * product_cost(X), unit_diagonal=True)


@dataclass(frozen=True, init=False)
class Gaussian(Kernel):
    """k(x, z) = exp(−‖x − z‖² / 2σ²) = exp(−γ‖x − z‖²); give `sigma` or `gamma`.

    With neither, a model takes 1/γ to be the total (weighted) variance of its training rows.

    >>> Gaussian(gamma=1)([[1.7e9]], [[1.7e9 + 1]])
    array([[0.36787944]])
    """

    gamma: float | None

    def __init__(self, sigma: float | None = None, *, gamma: float | None = None) -> None:
        if sigma is not None and gamma is not None:
            raise InputError("Gaussian takes sigma or gamma = 1 / (2 sigma²), not both.")
        if sigma is not None:
            sigma = validation.scalar("sigma", sigma, strict=True)
            gamma = 0.5 / sigma / sigma
        vars(self)["gamma"] = (
            None if gamma is None else validation.scalar("gamma", gamma, strict=True)
        )

    @property
    def sigma(self) -> float | None:
        return None if self.gamma is None else math.sqrt(0.5 / self.gamma)

    def fitted(self, X: Matrix, weights: Array | None) -> Kernel:
        if self.gamma is not None:
            return self
        design = Design(X, weights, centred=True)
        return Gaussian(gamma=1 / (design.spreads @ design.spreads / design.total or 1.0))

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        if (gamma := self.gamma) is None:
            raise InputError("Gaussian() has no width outside a model: give sigma or gamma.")
        sparse = is_sparse(X) or is_sparse(points)
        centre = None if sparse or not len(points) else points.mean(axis=0)

        def prepare(A: Matrix) -> Points:
            A = A.copy() if centre is None else np.subtract(A, centre, order="C")
            A *= math.sqrt(2 * gamma)
            return A, -0.5 * squared_norms(A)

        right = prepare(points)
        left = right if X is points else prepare(X)
        # A row far from every point has a kernel value of zero, however it is rounded.
        reach = -right[1].min(initial=0.0)
        if reach > DOUBLE_REACH:
            return _of_distances(X, points, lambda r: np.exp(-gamma * r * r))
        return KernelMatrix(left, right, _gaussian, product_cost(X), True, reach < SINGLE_REACH)


def _gaussian(left: Points, right: Points) -> Array:
    tile = inner_products(left[0], right[0])
    compiled.kernels.exponentiate(tile, left[1], right[1])
    return tile


@dataclass(frozen=True)
class Laplace(Kernel):
    """k(x, z) = exp(−σ‖x − z‖), with the Euclidean norm: kernlab's `laplacedot`."""

    sigma: float = 1.0

    def __post_init__(self) -> None:
        validation.scalar("sigma", self.sigma, strict=True)

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        return _of_distances(X, points, lambda r: np.exp(-self.sigma * r))


@dataclass(frozen=True)
class Bessel(Kernel):
    """k(x, z) = (Γ(ν + 1)·(2 / σr)^ν·J_ν(σr))^degree, with r = ‖x − z‖ and ν = `order`.

    This is kernlab's `besseldot`. It is positive semidefinite up to 2ν + 2 columns, not beyond.
    """

    sigma: float = 1.0
    order: float = 1.0
    degree: int = 1

    def __post_init__(self) -> None:
        validation.scalar("sigma", self.sigma, strict=True)
        validation.scalar("order", self.order)
        validation.integer("degree", self.degree)

    @property
    def definite(self) -> bool:
        return False

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        from scipy.special import hyp0f1

        # The normalised Bessel function is ₀F₁(; ν + 1; −σ²r²/4), which is smooth at r = 0.
        return _of_distances(
            X, points, lambda r: hyp0f1(self.order + 1, -((self.sigma * r / 2) ** 2)) ** self.degree
        )
