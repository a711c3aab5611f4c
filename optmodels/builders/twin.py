"""A model as a CVXPY problem, scaled inside and read in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from optmodels import memory
from optmodels.arrays import Array
from optmodels.design.matrix import Design
from optmodels.errors import InputError
from optmodels.models.kernel_machine import KernelMachine
from optmodels.models.kernel_model import KernelModel
from optmodels.solution import Solution

# Entries of data in a twin. Generic solvers take minutes at this size.
MOST_ENTRIES = 10**7
# Peak bytes that CVXPY and a solver take for each entry of data, and for each row or column's own
# variables and cones: the most measured over the solvers and models.
ENTRY_BYTES, LINE_BYTES = 650, 8000
FAST_PATH = "Use the fast path, or cross-check on a sample of the rows."


@dataclass(frozen=True)
class Attempt:
    """How to scale a twin: for which kind of solver, and in the light of which earlier answer.

    A solver's accuracy is relative to the problem that it is given. After an answer that was near
    but not certified, the next twin is therefore written for the correction, magnified by 1/zoom.
    """

    solver: str = ""
    earlier: Solution | None = None
    zoom: float = 1.0


FIRST = Attempt()


@dataclass
class Twin:
    """The textbook form of a model.

    Attributes
    ----------
    problem
        The CVXPY problem. Its variables, objective and constraints are scaled to order one.
    coef, intercept, objective
        Expressions in the user's units. `coef` is None under a nonlinear kernel.
    constraints
        The problem's constraints by name.
    """

    goal: cp.Minimize | cp.Maximize
    unit: float
    coef: Any
    intercept: Any
    recover: Callable[["Twin"], Solution]
    constraints: dict[str, Any] = field(default_factory=dict)
    scales: dict[str, Any] = field(default_factory=dict)
    """What each constraint was divided by, as `goal` was by `unit`."""

    def __post_init__(self) -> None:
        self.problem = cp.Problem(self.goal, list(self.constraints.values()))
        self.objective = self.unit * self.goal.expr

    @property
    def multipliers(self) -> dict[str, Any]:
        """Each constraint's multiplier after a solve, in the user's units.

        Those of inequalities are ≥ 0; one of `lhs == rhs` enters the Lagrangian as ν·(lhs − rhs).
        """
        return {
            name: np.reshape(constraint.dual_value, constraint.shape)
            * self.unit
            / self.scales.get(name, 1.0)
            for name, constraint in self.constraints.items()
            if constraint.dual_value is not None
        }

    def __repr__(self) -> str:
        sizes = ", ".join(f"{v.name()}[{v.size}]" for v in self.problem.variables())
        return f"Twin({self.goal.NAME} over {sizes}; constraints: {list(self.constraints)})"


def require_small(
    rows: int, columns: int, entries: int | None = None, way_out: str = FAST_PATH, copies: int = 1
) -> None:
    """Refuse a twin whose data have this shape, and if they are sparse so many entries.

    The twin holds `copies` of the data: one for each class, response or edge of a tube.
    """
    entries = rows * columns if entries is None else entries
    if entries > MOST_ENTRIES:
        raise InputError(
            f"The CVXPY twin would hold {entries:,} numbers ({rows} × {columns}), past the limit "
            f"of {MOST_ENTRIES:,}. {way_out}"
        )
    size = copies * (ENTRY_BYTES * entries + LINE_BYTES * (rows + columns))
    memory.require_room(rows, columns, "The CVXPY twin", way_out, size / (8 * rows * columns))


def has_room(rows: int, columns: int) -> bool:
    """Whether a twin may hold a dense matrix of this shape."""
    try:
        require_small(rows, columns)
    except InputError:
        return False
    return True


def require_convex(model: KernelModel, copies: int = 1) -> None:
    """Also that the twin fits, which is checked before any of K is computed."""
    if model.low_rank:
        require_small(model.n, model.low_rank.rank, copies=copies)
    else:
        # A kernel machine's fast path is a twin too.
        other = "" if isinstance(model, KernelMachine) else "the fast path, "
        way_out = f"Use {other}kernel=om.kernels.Nystroem(kernel, rank), or a sample of the rows."
        require_small(model.n, model.n, way_out=way_out, copies=copies)
    if model.doubt:
        raise InputError(f"CVXPY takes only convex problems, and {model.doubt}.")


def kernel_features(model: KernelModel, copies: int = 1) -> tuple[Array, Array]:
    require_convex(model, copies)
    return model.eigenfeatures


def scaled_columns(design: Design, units: Array, rows: Array, copies: int = 1) -> tuple[Any, Array]:
    """(X − centre)·diag(units) on some rows, and that centre.

    Sparse X loses only its large offsets, so that it stays sparse. `copies` is as in
    `require_small`.
    """
    require_small(design.n, design.p, design.entries, copies=copies)
    if not design.sparse:
        return design.rows(rows) * units, design.centre
    return design.shifted()[rows].multiply(units).tocsr(), design.shift
