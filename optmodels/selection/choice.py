"""What cross-validation returns, and its two rules for choosing a setting."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.selection.path import labels
from optmodels.tables import Table, Tabular

# Whether a larger value makes a simpler model (+1) or a smaller one does (−1).
SIMPLER = {"lam": 1, "ridge": 1, "budget": -1, "l1_budget": -1, "C": -1, "order": -1, "epsilon": 1}
# Mean errors that differ by this share are tied, and the simpler model wins.
TIE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Tabular):
    """Held-out errors over a grid, and the two usual choices refitted on all rows.

    Attributes
    ----------
    values
        The grid. With several parameters, a dict for each combination, the last varying fastest.
    mean, se
        The `measure` at each value, and its standard error across the folds.
    fold_errors
        The same with a column for each fold; None where a formula gives leave-one-out errors.
    best_value, best
        The value with the best mean, and its fit.
    one_se_value, one_se
        The simplest model within one standard error of the best.
    """

    parameters: tuple[str, ...]
    values: Any
    measure: str
    mean: Array
    se: Array
    fold_errors: Array | None
    best_index: int
    one_se_index: int
    best: Any
    one_se: Any

    @property
    def best_value(self) -> Any:
        return self.values[self.best_index]

    @property
    def one_se_value(self) -> Any:
        return self.values[self.one_se_index]

    def full_table(self) -> Table:
        several = len(self.parameters) != 1
        columns = {
            name: labels([value[name] for value in self.values] if several else self.values)
            for name in self.parameters
        }
        return Table(columns | {self.measure: self.mean, "s.e.": self.se})

    def table(self) -> Table:
        """Only the two choices are printed."""
        chosen = {
            name: [column[self.best_index], column[self.one_se_index]]
            for name, column in self.full_table().columns.items()
        }
        return Table(
            {"choice": ["best", "one s.e."], **chosen},
            dict.fromkeys(chosen, ".5g") | {"s.e.": ".2g"},
            f"Cross-validation over {len(self.mean)} settings",
        )


def choices(settings: list[dict[str, Any]], errors: Array, se: Array) -> tuple[int, int]:
    """The positions of the best setting, and of the simplest within one standard error of it."""
    ranked = [name for name in settings[0] if name in SIMPLER]

    def simplicity(i: Any) -> tuple[float, ...]:
        values = (np.inf if settings[i][name] is None else settings[i][name] for name in ranked)
        return (
            *(SIMPLER[name] * value for name, value in zip(ranked, values, strict=True)),
            -errors[i],
        )

    least = errors.min()
    best = max(np.flatnonzero(errors <= least + TIE * abs(least)), key=simplicity)
    # Options with no order of simplicity, such as the kernel, stay as they are in the best.
    alike = [
        i
        for i in np.flatnonzero(errors <= errors[best] + np.nan_to_num(se[best]))
        if all(
            name in ranked or np.all(value == settings[best][name])
            for name, value in settings[i].items()
        )
    ]
    return int(best), int(max(alike, key=simplicity))
