"""Nyström's low-rank approximation of a kernel, whose features the linear solvers take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import memory, threads, validation
from optmodels.arrays import EPS, Array, Matrix, or_one, read_only
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel, as_kernel, require_symmetric, semidefinite
from optmodels.kernels.matrix import KernelMatrix
from optmodels.kernels.products import Linear

LOWER_RANK = "Use a lower rank, or fewer rows."


@dataclass(frozen=True)
class Nystroem(Kernel):
    """k̃(x, z) = k(x, L)·k(L, L)⁺·k(L, z), for landmarks L that a model draws from its rows.

    The model becomes a linear one on at most `rank` features. Its certificate is for that problem,
    not for the exact kernel's, and says so.

    Parameters
    ----------
    kernel
        The kernel k to approximate, or a function k(X, Z). It must be positive semidefinite.
    rank
        How many landmarks to draw, evenly and without replacement, from the rows of positive
        weight. If there are no more of those, all are taken, and the fit is the exact kernel's.
    seed
        A whole number that decides the draw.

    Examples
    --------
    >>> import optmodels as om
    >>> x = np.linspace(0, 6, 5000)[:, None]
    >>> kernel = Nystroem(om.kernels.Gaussian(1.0), rank=30)
    >>> om.solve(om.KernelRidge(x, np.sin(x), kernel, lam=1e-3)).predict([[np.pi / 2]]).round(3)
    array([1.])
    """

    kernel: Any
    rank: int
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update(
            kernel=Linear() if self.kernel is None else as_kernel(self.kernel),
            rank=validation.integer("rank", self.rank),
            seed=validation.integer("seed", self.seed, least=0),
        )
        self.kernel.require_combinable()

    @property
    def definite(self) -> bool:
        return bool(self.kernel.definite)

    def require_combinable(self) -> None:
        raise InputError(
            "Nystroem cannot be part of another kernel, which would lose its features; put the "
            "whole kernel inside it, as in Nystroem(2 * Gaussian() + 1, rank)."
        )

    def read(self, name: str, X: Any) -> Matrix:
        return self.kernel.read(name, X)

    def fitted(self, X: Matrix, weights: Array | None) -> "Landmarks":
        rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
        count = min(self.rank, len(rows))
        # The matrix, its eigenvectors, and LAPACK's workspace of twice that size.
        memory.require_room(count, count, "The landmarks' kernel matrix", "Use a lower rank.", 4)
        memory.require_room(X.shape[0], count, "The feature matrix", LOWER_RANK)
        chosen = np.sort(np.random.default_rng(self.seed).choice(rows, count, replace=False))
        with threads.serial_blas:
            exact = self.kernel.fitted(X, weights)
            points = exact.points(X, chosen)
            return Landmarks(self, exact, points, _whitening(exact, points))

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        raise InputError("Nystroem has no landmarks outside a model: use the model's `kernel`.")


@dataclass(frozen=True, eq=False, repr=False)
class Landmarks(Kernel):
    """A Nyström kernel whose landmarks are drawn: φ(x) = exact(x, landmarks)·whitening.

    It is a model's `kernel`. Another model that is given it keeps the same landmarks.
    """

    recipe: Nystroem
    exact: Kernel
    landmarks: Matrix
    whitening: Array

    def __repr__(self) -> str:
        return f"Landmarks({self.landmarks.shape[0]} of {self.recipe})"

    @property
    def rank(self) -> int:
        """How many features there are: fewer than the landmarks, if their matrix is singular."""
        return int(self.whitening.shape[1])

    @property
    def note(self) -> str:
        """What a certificate under this kernel does not show."""
        return (
            f"this is for the Nystroem approximation on {self.landmarks.shape[0]} landmarks, "
            "not for the exact kernel"
        )

    def require_combinable(self) -> None:
        self.recipe.require_combinable()

    def read(self, name: str, X: Any) -> Matrix:
        X = self.exact.read(name, X)
        if X.shape[1:] != self.landmarks.shape[1:]:
            raise InputError(
                f"{name} has shape {X.shape}, but the kernel's landmarks have shape "
                f"{self.landmarks.shape}; use a new Nystroem for other columns."
            )
        return X

    def features(self, X: Any) -> Array:
        """φ(X), with φ(x)·φ(z) = k̃(x, z)."""
        X = self.read("X", X)
        memory.require_room(X.shape[0], self.rank, "The feature matrix", LOWER_RANK)
        with threads.serial_blas:
            return self.exact.between(X, self.landmarks).transformed(self.whitening)

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        left = self.features(X)
        return Linear().between(left, left if points is X else self.features(points))


def _whitening(kernel: Kernel, points: Matrix) -> Array:
    """T with TᵀWT = I on the range of W, the landmarks' kernel matrix."""
    W = kernel.among(points).toarray()
    if not kernel.definite:
        require_symmetric(W)
        if not semidefinite(W):
            raise InputError(
                f"kernel={kernel} is not positive semidefinite on the landmarks, so Nystroem has "
                "no features for it. Use the kernel itself, or a definite one such as Gaussian()."
            )
    # On a unit diagonal, a landmark of small norm is not taken for the others' rounding.
    scale = or_one(np.abs(W.diagonal())) ** -0.5
    W *= scale
    W *= scale[:, None]
    with threads.threaded_blas(4 * len(W) ** 3):
        values, vectors = scipy.linalg.eigh(W.T, overwrite_a=True, driver="evd")
    # A negative eigenvalue shows the size of the entries' own error.
    keep = values > 4 * max(EPS * values[-1], -values[0])
    if not keep.any():
        return np.zeros((len(W), 1))
    return read_only(np.ascontiguousarray(vectors[:, keep] * values[keep] ** -0.5 * scale[:, None]))
