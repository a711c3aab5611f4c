"""A table of estimates with their standard errors, tests and intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array
from optmodels.tables import Table, Tabular, cell


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Summary(Tabular):
    """One entry per coefficient, the intercept first; NaN for a column that is aliased.

    `df` is the residual degrees of freedom, and `level` that of the confidence intervals.
    """

    names: list[str]
    coef: Array
    stderr: Array
    df: float
    level: float

    def __post_init__(self) -> None:
        validation.share("level", self.level, strict=True)

    @property
    def aliased(self) -> list[str]:
        return [name for name, b in zip(self.names, self.coef, strict=True) if np.isnan(b)]

    @property
    def t(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.coef / self.stderr

    @property
    def p(self) -> Array:
        """Two-sided p-values from Student's t."""
        from scipy.special import stdtr

        return 2 * stdtr(self.df, -np.abs(self.t))

    @property
    def conf_int(self) -> Array:
        """The lower and upper limits, as two columns."""
        from scipy.special import stdtrit

        half = stdtrit(self.df, (1 + self.level) / 2) * self.stderr
        return np.c_[self.coef - half, self.coef + half]

    @property
    def notes(self) -> list[str]:
        aliased = ", ".join(map(cell, self.aliased))
        return [aliased and f"Aliased with earlier columns: {aliased}"]

    def table(self) -> Table:
        tail = 50 * (1 - self.level)
        limits = {f"{tail:g}%": ".4g", f"{100 - tail:g}%": ".4g"}
        formats = {"estimate": ".6g", "std. error": ".4g", "t": ".2f", "p": ".2g"} | limits
        numbers = np.c_[self.coef, self.stderr, self.t, self.p, self.conf_int].T
        columns: Any = {"term": self.names} | dict(zip(formats, numbers, strict=True))
        return Table(columns, formats, notes=self.notes, most_rows=len(self.names))
