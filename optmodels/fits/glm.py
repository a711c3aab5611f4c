"""A fitted penalised generalised linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array
from optmodels.blocks.predictions import blockwise
from optmodels.errors import InputError
from optmodels.families import FAMILIES
from optmodels.fits.base import Fit
from optmodels.frames import index_of, require_aligned


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GLMFit(Fit):
    """An optimum of glmnet's objective; `coef` is (p, K) for K classes or responses.

    `df` counts the columns in use, and `deviance_explained` is 1 − deviance / null deviance.
    """

    family: str
    lam: float
    classes: Array | None
    deviance_explained: float
    null_deviance: float
    needs_offset: bool

    @property
    def df(self) -> int:
        return int(self.coef.reshape(len(self.coef), -1).any(axis=1).sum())

    @property
    def outputs(self) -> list[str]:
        several = self.classes is not None and self.coef.ndim == 2
        return list(map(str, self.classes)) if several else super().outputs  # type: ignore[arg-type]

    @blockwise
    def predict(self, X: Any, kind: str = "response", *, offset: Any = None) -> Array:
        """Predictions for the rows of X.

        Parameters
        ----------
        kind
            "link" for η; "response" for the mean, which is the positive class's probability for
            the binomial family and the relative risk for Cox; and for classes, "probability" with
            a column for each of `classes`, or "class".
        offset
            The rows' offsets, if the model had any.
        """
        kinds = ["link", "response"] + ["probability", "class"] * (self.classes is not None)
        validation.choice(f"kind for the {self.family} family", kind, kinds)
        if (offset is not None) != self.needs_offset:
            how = (
                "with an offset, so give" if self.needs_offset else "without an offset, so give no"
            )
            raise InputError(f"The model was fitted {how} offset=.")
        require_aligned(X=index_of(X), offset=index_of(offset))
        eta = self.scores(self.read(X))
        if offset is not None:
            eta += validation.offsets(offset, len(eta), np.size(self.intercept)).T.reshape(
                eta.shape
            )
        if kind == "link":
            return eta
        if kind == "response":
            return FAMILIES[self.family].mean(eta)
        eta = eta if eta.ndim == 2 else np.c_[np.zeros(len(eta)), eta]
        assert self.classes is not None
        return (
            FAMILIES["multinomial"].mean(eta)
            if kind == "probability"
            else self.classes[eta.argmax(axis=1)]
        )
