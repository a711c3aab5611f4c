"""The LASSO, quantile regression and support vector machines."""

from optmodels.demos.demo import Demo

DEMOS: list[Demo] = []
