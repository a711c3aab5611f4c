"""A table of estimates with their standard errors, tests and intervals."""

from dataclasses import dataclass

import numpy as np

from optmodels import validation
from optmodels.arrays import Array
from optmodels.tables import cell, table


def coefficient_names(columns: validation.Columns, *, intercept: bool) -> list[str]:
    names = columns.names or [f"x{j}" for j in range(columns.shape[0])]
    return ["intercept"] * intercept + [str(name) for name in names]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Summary:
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

    def __repr__(self) -> str:
        tail = 50 * (1 - self.level)
        header = ["", "estimate", "std. error", "t", "p", f"{tail:g}%", f"{100 - tail:g}%"]
        numbers = np.c_[self.coef, self.stderr, self.t, self.p, self.conf_int]
        formats = [".6g", ".4g", ".2f", ".2g", ".4g", ".4g"]
        rows = zip(self.names, numbers, strict=True)
        text = table(header, ([name, *map(cell, row, formats)] for name, row in rows))
        return text + (
            f"\nAliased with earlier columns: {', '.join(self.aliased)}" * bool(self.aliased)
        )
