"""A fitted quantile regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from optmodels import validation
from optmodels.errors import InputError
from optmodels.fits.base import Fit
from optmodels.fits.summary import Summary

METHODS = ("nid", "iid", "ker")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class QuantileFit(Fit):
    """A quantile regression's optimum; `multipliers["residual"]` is the dual point, by row.

    Standard errors need the training data, which the fit views but does not pickle: pickling works
    them out and keeps those.
    """

    tau: float
    lam: float
    inference: Callable[[str], Any] | None = None

    def summary(self, se: str = "nid", level: float = 0.95) -> Summary:
        """Standard errors, t, p and confidence intervals, as quantreg's `summary.rq` gives them.

        Parameters
        ----------
        se
            How the errors' density at the quantile is estimated (Hall-Sheather bandwidth):
            "nid" from fits at two nearby quantiles, "ker" by Powell's kernel, or "iid" as one
            number for all rows.
        """
        validation.choice("se", se, METHODS)
        if self.inference is None:
            raise InputError(
                "summary() needs lam=0: the errors of a penalised fit have no such formula."
            )
        if isinstance(found := self.inference(se), str):
            raise InputError(found)
        return Summary(**found, level=level)

    def __getstate__(self) -> dict[str, Any]:
        inference = self.inference and {method: self.inference(method) for method in METHODS}.get
        return vars(self) | {"inference": inference}
