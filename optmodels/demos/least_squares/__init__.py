"""Least squares and its variants."""

from optmodels.demos.demo import Demo
from optmodels.demos.least_squares.advertising import advertising
from optmodels.demos.least_squares.conditioning import conditioning
from optmodels.demos.least_squares.kernel_trick import kernel_trick
from optmodels.demos.least_squares.minimum_norm import minimum_norm
from optmodels.demos.least_squares.projection import projection
from optmodels.demos.least_squares.ridge import ridge
from optmodels.demos.least_squares.time_series import autoregression, nonlinear_autoregression
from optmodels.demos.least_squares.weights import weights

DEMOS: list[Demo] = [
    projection,
    conditioning,
    minimum_norm,
    advertising,
    weights,
    ridge,
    autoregression,
    nonlinear_autoregression,
    kernel_trick,
]
