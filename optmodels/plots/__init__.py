"""Pictures of fits, paths, cross-validations and cross-checks, drawn with matplotlib.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("om.plots needs matplotlib: pip install matplotlib.")

from optmodels.plots.boundaries import boundary
from optmodels.plots.coefficients import path
from optmodels.plots.regression import fitted, quantiles
from optmodels.plots.routes import timings
from optmodels.plots.series import forecast
from optmodels.plots.tuning import cross_validation

__all__ = ["boundary", "cross_validation", "fitted", "forecast", "path", "quantiles", "timings"]
