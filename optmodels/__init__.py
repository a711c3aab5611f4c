"""Least squares, the LASSO and SVMs: fast solvers, CVXPY twins and optimality certificates."""

from optmodels import kernels
from optmodels.comparison import crosscheck
from optmodels.errors import (
    ConvergenceError,
    InfeasibleError,
    InputError,
    OptModelsError,
    UnboundedError,
)
from optmodels.models.least_squares import LeastSquares
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.svm import HardMarginSVM, SoftMarginSVM
from optmodels.verbs import certify, solve, to_cvxpy

__version__ = "0.1.0"

__all__ = [
    "ConvergenceError",
    "HardMarginSVM",
    "InfeasibleError",
    "InputError",
    "Lasso",
    "LeastSquares",
    "OptModelsError",
    "Ridge",
    "SoftMarginSVM",
    "UnboundedError",
    "certify",
    "crosscheck",
    "kernels",
    "solve",
    "to_cvxpy",
]
