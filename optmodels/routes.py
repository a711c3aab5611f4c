"""The table of routes: for each model, its fast solvers and the forms of its twin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.models.base import Model
from optmodels.models.constrained import ConstrainedLeastSquares
from optmodels.models.glmnet import GLMNet
from optmodels.models.kernel_machine import KernelMachine
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.models.least_squares import LeastSquares
from optmodels.models.machine import Machine
from optmodels.models.minimum_norm import MinimumNorm
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.quantile import QuantileRegression
from optmodels.solution import Solution
from optmodels.solvers import (
    constrained,
    direct,
    glm,
    kernel_machine,
    kernel_ridge,
    lasso,
    quantile,
    quantile_errors,
    ridge_path,
    svm,
    svm_path,
)
from optmodels.solvers.batch import Batch

Solver = Callable[[Any, float], Iterator[Solution]]
GENERIC = ("osqp", "ecos", "clarabel", "highs")


@dataclass(frozen=True)
class Routes:
    """The ways to one kind of model's optimum.

    Attributes
    ----------
    fast
        Solvers by name; "auto" is the default.
    forms
        Builders by name, as "module.function" under `builders`, which loads CVXPY on first use.
    checks
        The generic solvers that a cross-check runs.
    path
        Solves at many values of a parameter at once; without it, each value is solved for alone.
    leave_one_out
        Each row's held-out error at some penalties, without refitting.
    finish
        Gives a certified fit whatever it needs a solver for later.
    """

    fast: dict[str, Solver]
    forms: dict[str, str]
    checks: tuple[str, ...] = GENERIC[:3]
    path: Callable[[Any, str, Array, float], Batch | None] | None = None
    leave_one_out: Callable[[Any, Array], Callable[[Array], Array] | None] | None = None
    finish: Callable[[Any, Any], Any] = lambda model, fit: fit


_CLOSED_FORMS = {
    "auto": direct.automatic,
    "qr": direct.qr,
    "normal": direct.normal,
    "svd": direct.svd,
}
_SVM_FORMS = {"primal": "svm.primal", "dual": "svm.dual"}

TABLE: dict[type[Model], Routes] = {
    LeastSquares: Routes(
        {name: partial(direct.least_squares, method) for name, method in _CLOSED_FORMS.items()},
        {"primal": "regression.least_squares"},
        leave_one_out=ridge_path.leave_one_out,
    ),
    MinimumNorm: Routes(
        {name: partial(direct.minimum_norm, _CLOSED_FORMS[name]) for name in ("auto", "qr", "svd")},
        {"primal": "constrained.minimum_norm"},
    ),
    ConstrainedLeastSquares: Routes(
        {"auto": constrained.constrained}, {"primal": "constrained.constrained"}
    ),
    KernelRidge: Routes(
        {"auto": kernel_ridge.kernel_ridge},
        {"primal": "kernel_regression.kernel_ridge"},
        path=ridge_path.kernel_ridge_path,
        leave_one_out=ridge_path.leave_one_out,
    ),
    KernelMachine: Routes(
        {"auto": kernel_machine.kernel_machine}, {"primal": "kernel_regression.kernel_machine"}
    ),
    Ridge: Routes(
        {
            name: partial(direct.ridge, method)
            for name, method in (_CLOSED_FORMS | {"augmented": direct.qr}).items()
        },
        {"primal": "regression.ridge"},
        path=ridge_path.ridge_path,
        leave_one_out=ridge_path.leave_one_out,
    ),
    Lasso: Routes(
        {"auto": lasso.lasso},
        {"split": "regression.split_lasso", "norm": "regression.norm_lasso"},
        path=lasso.lasso_path,
    ),
    GLMNet: Routes({"auto": glm.glm}, {"primal": "glm.glmnet"}, path=glm.glm_path),
    Machine: Routes({"auto": svm.automatic}, _SVM_FORMS, path=svm_path.svm_path),
    QuantileRegression: Routes(
        {"auto": quantile.quantile},
        {"primal": "quantile.primal", "dual": "quantile.dual"},
        checks=("highs", "ecos", "clarabel"),
        path=quantile.quantile_path,
        finish=quantile_errors.with_errors,
    ),
}
_KERNEL_SVM = replace(TABLE[Machine], forms=dict(reversed(_SVM_FORMS.items())))


def routes(model: Model) -> Routes:
    model = getattr(model, "core", model)
    if isinstance(model, Machine) and not model.linear:
        return _KERNEL_SVM
    for kind in type(model).__mro__:
        if kind in TABLE:
            return TABLE[kind]
    raise InputError(
        f"model must be a model such as om.Lasso(X, y, lam=1), not {type(model).__name__}."
    )
