"""Least squares, the LASSO, SVMs and quantiles: fast solvers, CVXPY twins and certificates."""

from importlib import import_module
from types import ModuleType

from optmodels import kernels
from optmodels.comparison import crosscheck
from optmodels.errors import (
    ConvergenceError,
    InfeasibleError,
    InputError,
    OptModelsError,
    UnboundedError,
)
from optmodels.models.autoregression import AutoRegression
from optmodels.models.constrained import ConstrainedLeastSquares
from optmodels.models.glmnet import GLMNet
from optmodels.models.kernel_machine import KernelMachine
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.models.least_squares import LeastSquares
from optmodels.models.minimum_norm import MinimumNorm
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.quantile import QuantileRegression
from optmodels.models.svm import CrammerSingerSVM, HardMarginSVM, NuSVM, SoftMarginSVM
from optmodels.models.svr import EpsilonSVR, NuSVR, OneClassSVM
from optmodels.models.weighted import WeightedLeastSquares
from optmodels.selection.cross_validation import cross_validate
from optmodels.selection.path import path
from optmodels.verbs import certify, solve, to_cvxpy

__version__ = "0.1.0"

__all__ = [
    "AutoRegression",
    "ConstrainedLeastSquares",
    "ConvergenceError",
    "CrammerSingerSVM",
    "EpsilonSVR",
    "GLMNet",
    "HardMarginSVM",
    "InfeasibleError",
    "InputError",
    "KernelMachine",
    "KernelRidge",
    "Lasso",
    "LeastSquares",
    "MinimumNorm",
    "NuSVM",
    "NuSVR",
    "OneClassSVM",
    "OptModelsError",
    "QuantileRegression",
    "Ridge",
    "SoftMarginSVM",
    "UnboundedError",
    "WeightedLeastSquares",
    "certify",
    "cross_validate",
    "crosscheck",
    "kernels",
    "path",
    "solve",
    "to_cvxpy",
]


def __getattr__(name: str) -> ModuleType:
    """`plots` and `estimators` load matplotlib and scikit-learn, so they wait to be asked for."""
    if name in ("plots", "estimators"):
        return import_module(f"optmodels.{name}")
    raise AttributeError(f"module 'optmodels' has no attribute {name!r}")
