"""Kernels on text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Matrix, or_one, squared_norms
from optmodels.design.products import scale_rows
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel, strings
from optmodels.kernels.matrix import KernelMatrix
from optmodels.kernels.products import Linear


@dataclass(frozen=True)
class Spectrum(Kernel):
    """The inner product of two strings' counts of each substring of `length` characters.

    With `normalized`, the counts are first scaled to unit norm.

    >>> Spectrum(2)(["banana"], ["bandana"])
    array([[7.]])
    """

    length: int = 3
    normalized: bool = False

    def __post_init__(self) -> None:
        vars(self)["length"] = validation.integer("length", self.length)
        validation.flag("normalized", self.normalized)

    def read(self, name: str, X: Any) -> Matrix:
        if (texts := strings(X)) is None:
            raise InputError(f"{name} must be a non-empty sequence of strings for {self}.")
        return texts

    def between(self, X: Matrix, points: Matrix) -> KernelMatrix:
        from scipy.sparse import csr_array

        texts = list(X) if X is points else [*X, *points]
        known: dict[str, int] = {}
        columns, starts = [], [0]
        for text in texts:
            pieces = (text[i : i + self.length] for i in range(len(text) - self.length + 1))
            columns += [known.setdefault(piece, len(known)) for piece in pieces]
            starts.append(len(columns))
        counts = csr_array((np.ones(len(columns)), columns, starts), (len(texts), len(known) + 1))
        counts.sum_duplicates()
        if self.normalized:
            counts = scale_rows(counts, or_one(squared_norms(counts)) ** -0.5)
        return Linear().between(counts[: len(X)], counts[len(texts) - len(points) :])
