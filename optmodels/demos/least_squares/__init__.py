"""Least squares and its variants."""

from optmodels.demos.demo import Demo
from optmodels.demos.least_squares.projection import projection

DEMOS: list[Demo] = [projection]
