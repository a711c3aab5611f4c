"""A kernel whose values the user supplies."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Index, Matrix, dense
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel
from optmodels.kernels.matrix import KernelMatrix, stored


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is the kernel matrix itself: n × n to train, and new rows by training rows to predict."""

    combinable = False

    @property
    def definite(self) -> bool:
        return False

    def read(self, name: str, X: Any) -> Matrix:
        return dense(validation.matrix(name, X))

    def fitted(self, X: Matrix, weights: Array | None) -> Kernel:
        if X.shape[0] != X.shape[1]:
            raise InputError(f"X must be a square kernel matrix, but has shape {X.shape}.")
        return self

    def points(self, X: Matrix, rows: Array | None = None) -> Matrix:
        return np.arange(X.shape[1]) if rows is None else rows

    def restrict(self, X: Matrix, rows: Index, training: Index) -> Matrix:
        return X[rows][:, training]

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        return stored(X, points)
