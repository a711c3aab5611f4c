"""Kernels: `kernel(X, Z)` is the matrix of k(x, z) over the rows of X and Z."""

from optmodels.kernels.base import Kernel
from optmodels.kernels.columnwise import Anova, Spline
from optmodels.kernels.nystroem import Nystroem
from optmodels.kernels.precomputed import Precomputed
from optmodels.kernels.products import Linear, Polynomial, Sigmoid
from optmodels.kernels.radial import Bessel, Gaussian, Laplace
from optmodels.kernels.strings import Spectrum

__all__ = [
    "Anova",
    "Bessel",
    "Gaussian",
    "Kernel",
    "Laplace",
    "Linear",
    "Nystroem",
    "Polynomial",
    "Precomputed",
    "Sigmoid",
    "Spectrum",
    "Spline",
]
