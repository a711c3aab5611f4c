"""The table of routes: for each model, its fast solvers and the forms of its twin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from optmodels.errors import InputError
from optmodels.models.base import Model
from optmodels.models.least_squares import LeastSquares
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.svm import Classifier
from optmodels.solution import Solution
from optmodels.solvers import direct, lasso, svm

Solver = Callable[[Any, float], Iterator[Solution]]
GENERIC = ("osqp", "ecos", "clarabel", "highs")


@dataclass(frozen=True)
class Routes:
    """The ways to one kind of model's optimum.

    Attributes
    ----------
    fast
        Solvers by name; "auto" is the default, and says in its docstring how it chooses.
    forms
        Builders by name, as "module.function" under `builders`, which loads CVXPY on first use.
    checks
        The generic solvers that a cross-check runs.
    """

    fast: dict[str, Solver]
    forms: dict[str, str]
    checks: tuple[str, ...] = GENERIC[:3]

    def builder(self, form: str) -> Callable[..., Any]:
        module, function = self.forms[form].split(".")
        return getattr(import_module(f"optmodels.builders.{module}"), function)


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
    ),
    Ridge: Routes(
        {
            name: partial(direct.ridge, method)
            for name, method in (_CLOSED_FORMS | {"augmented": direct.qr}).items()
        },
        {"primal": "regression.ridge"},
    ),
    Lasso: Routes(
        {"auto": lasso.lasso},
        {"split": "regression.split_lasso", "norm": "regression.norm_lasso"},
    ),
    Classifier: Routes({"auto": svm.automatic}, _SVM_FORMS),
}
_KERNEL_SVM = Routes({"auto": svm.automatic}, dict(reversed(_SVM_FORMS.items())))


def routes(model: Model) -> Routes:
    if isinstance(model, Classifier) and not model.linear:
        return _KERNEL_SVM
    for kind in type(model).__mro__:
        if kind in TABLE:
            return TABLE[kind]
    raise InputError(
        f"model must be a model such as om.Lasso(X, y, lam=1), not {type(model).__name__}."
    )
