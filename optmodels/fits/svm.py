"""A fitted support vector classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.fits.base import Fit


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SVMFit(Fit):
    """A two-class SVM's optimum.

    Attributes
    ----------
    classes
        The two labels, sorted; the second is the positive class.
    alpha, slack
        α and ξ, one for each training row.
    margin
        1/‖β‖, half the width of the band.
    """

    classes: Array
    alpha: Array
    slack: Array
    margin: float

    @property
    def support(self) -> Array:
        """The rows with α > 0."""
        return np.flatnonzero(self.alpha)

    def decision_function(self, X: Any) -> Array:
        """f(x), positive for the positive class and ±1 on the margin."""
        return self.scores(self.read(X))

    def predict(self, X: Any) -> Array:
        """The label on each row's side of the boundary."""
        return self.classes[(self.decision_function(X) > 0).astype(int)]
