"""What every kernel offers, and the kernels made from other kernels."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from optmodels import memory, threads, validation
from optmodels.arrays import ROUNDING, Array, Index, Matrix
from optmodels.columns import Columns
from optmodels.design.factor import cholesky
from optmodels.errors import InputError
from optmodels.kernels.matrix import IN_BLOCKS, KernelMatrix, Points


class Kernel:
    """A symmetric similarity k(x, z). Kernels can be added, multiplied and scaled.

    Attributes
    ----------
    definite
        True if every matrix that the kernel makes is positive semidefinite.
    """

    __array_ufunc__ = None  # so that np.float64(2) * kernel reaches __rmul__
    combinable = True

    @property
    def definite(self) -> bool:
        return True

    def __call__(self, X: Any, Z: Any = None) -> Array:
        """The matrix of k(x, z) over the rows of X and Z; Z defaults to X."""
        X, Z = self._read_pair(X, Z)
        with threads.serial_blas:
            return self.between(X, self.points(Z)).toarray()

    def distance(self, X: Any, Z: Any = None) -> Array:
        """‖φ(x) − φ(z)‖ in feature space: the root of k(x, x) − 2k(x, z) + k(z, z)."""
        if Z is not None and not self.combinable:
            raise InputError("A precomputed kernel gives distances only among its training rows.")
        left, right = (self.among(A).diagonal for A in self._read_pair(X, Z))
        memory.require_room(len(left), len(right), "The distances", IN_BLOCKS, copies=3)
        squares = left[:, None] - 2 * self(X, Z) + right
        if (
            not self.definite
            and (squares < -SINGLE * (np.abs(left[:, None]) + np.abs(right))).any()
        ):
            raise InputError(f"{self} is not positive semidefinite here, so it has no distance.")
        return np.sqrt(np.maximum(squares, 0.0))

    def is_psd(self, X: Any) -> bool:
        """Whether the matrix on the rows of X is positive semidefinite, up to rounding."""
        if self.definite:
            return True
        n = self._read_pair(X, None)[0].shape[0]
        memory.require_room(n, n, "The kernel matrix", "Test a sample of the rows.", CHECK_COPIES)
        return semidefinite(self(X))

    def __add__(self, other: Any) -> "Kernel":
        return Combination(operator.add, self, as_kernel(other))

    def __mul__(self, other: Any) -> "Kernel":
        return Combination(operator.mul, self, as_kernel(other))

    __radd__, __rmul__ = __add__, __mul__

    def require_combinable(self) -> None:
        """Refuse to be part of another kernel, if this one cannot be."""
        if not self.combinable:
            raise InputError(
                "Precomputed() cannot be combined or approximated; combine the matrices instead, "
                "or give the rows and their kernel."
            )

    def _read_pair(self, X: Any, Z: Any) -> tuple[Matrix, Matrix]:
        columns, X = Columns.learn("X", X, False, self.read)
        if Z is not None and columns.coding is not None:
            return X, columns.match(Z, self.read, "Z")
        Z = X if Z is None else self.read("Z", Z)
        if X.shape[1:] != Z.shape[1:]:
            raise InputError(
                f"X and Z must have the same columns, not shapes {X.shape}, {Z.shape}."
            )
        return X, Z

    def read(self, name: str, X: Any) -> Matrix:
        """The user's rows, validated."""
        return validation.matrix(name, X)

    def fitted(self, X: Matrix, weights: Array | None) -> "Kernel":
        """This kernel, with anything that it takes from the training data filled in."""
        return self

    def points(self, X: Matrix, rows: Array | None = None) -> Matrix:
        """What a fit must keep of some training rows to evaluate the kernel against them."""
        return X if rows is None else X[rows]

    def restrict(self, X: Matrix, rows: Index, training: Index) -> Matrix:
        """`rows` of X, as input to a model that is trained on the rows `training`."""
        return X[rows]

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        raise NotImplementedError

    def among(self, X: Matrix) -> KernelMatrix:
        return self.between(X, self.points(X))


# Users' own kernels are often computed in float32, whose rounding is not held against them.
SINGLE = float(np.finfo(np.float32).eps)
# Matrices that `semidefinite` holds at once: K, its factor, and a comparison in float32.
CHECK_COPIES = 2.5


def require_symmetric(K: Array) -> None:
    if np.abs(K - K.T).max() > 16 * SINGLE * np.abs(K).max():
        raise InputError("kernel is not symmetric: k(x, z) must equal k(z, x).")


def semidefinite(K: Array) -> bool:
    """Whether symmetric K has no eigenvalue below the rounding error of its entries."""
    size = float(np.abs(K).max())
    error = SINGLE * len(K) ** 0.5 if (K.astype(np.float32) == K).all() else ROUNDING * len(K)
    return size == 0 or cholesky(K, error * size) is not None


def as_kernel(kernel: Any) -> Kernel:
    """A kernel from what a user passed: a kernel, a function or a constant."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, Real):
        return Constant(validation.scalar("A kernel's constant or factor", kernel))
    if isinstance(kernel, type) or not callable(kernel):
        raise InputError(
            f"kernel must be a kernel such as om.kernels.Gaussian(sigma=1.0), or a function "
            f"k(X, Z) that returns a matrix, not {kernel!r}."
        )
    return Function(kernel)


def strings(X: Any) -> Array | None:
    """X as an array of strings, if it is a non-empty sequence of them."""
    if isinstance(X, str) or len(getattr(X, "shape", [0])) != 1 or not np.iterable(X):
        return None
    items = list(X)
    is_text = items and all(isinstance(item, str) for item in items)
    return np.array(items, dtype=object) if is_text else None


@dataclass(frozen=True)
class Constant(Kernel):
    """k(x, z) = value."""

    value: float

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        def evaluate(left: Points, right: Points) -> Array:
            return np.full((left[0].shape[0], right[0].shape[0]), self.value)

        return KernelMatrix((X,), (points,), evaluate, cost=1)


@dataclass(frozen=True)
class Function(Kernel):
    """A user's function of two sets of rows, which returns their matrix."""

    function: Callable[[Any, Any], Any]

    @property
    def definite(self) -> bool:
        return False

    def read(self, name: str, X: Any) -> Matrix:
        return super().read(name, X) if (texts := strings(X)) is None else texts

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        def evaluate(left: Points, right: Points) -> Array:
            K = validation.numbers("kernel(X, Z)", self.function(left[0], right[0]))
            if K.shape != (shape := (left[0].shape[0], right[0].shape[0])):
                raise InputError(
                    f"kernel(X, Z) must return a matrix with an entry for each pair of rows, of "
                    f"shape {shape} here, but returned shape {K.shape}."
                )
            validation.require_finite("kernel(X, Z)", K)
            return np.array(K, order="C")

        # No cost, so no threads: the function need not be thread-safe.
        return KernelMatrix((X,), (points,), evaluate, cost=0)


@dataclass(frozen=True)
class Combination(Kernel):
    """The sum or the product of two kernels."""

    combine: Callable[[Array, Array], Array]
    first: Kernel
    second: Kernel

    def __post_init__(self) -> None:
        self.first.require_combinable()
        self.second.require_combinable()

    def __repr__(self) -> str:
        return f"({self.first} {'+' if self.combine is operator.add else '*'} {self.second})"

    @property
    def definite(self) -> bool:
        return self.first.definite and self.second.definite

    def read(self, name: str, X: Any) -> Matrix:
        X = self.first.read(name, X)
        return X if isinstance(self.second, Constant) else self.second.read(name, X)

    def fitted(self, X: Matrix, weights: Array | None) -> Kernel:
        return Combination(self.combine, *(k.fitted(X, weights) for k in (self.first, self.second)))

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        A, B = self.first.between(X, points), self.second.between(X, points)
        i, j = len(A.left), len(A.right)

        def evaluate(left: Points, right: Points) -> Array:
            return self.combine(A.evaluate(left[:i], right[:j]), B.evaluate(left[i:], right[j:]))

        cost = A.cost and B.cost and A.cost + B.cost
        return KernelMatrix(A.left + B.left, A.right + B.right, evaluate, cost)
