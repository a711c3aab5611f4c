"""solve, to_cvxpy and certify."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from optmodels import memory, progress, threads, validation
from optmodels.errors import ConvergenceError, InputError
from optmodels.models.base import Model
from optmodels.routes import GENERIC, routes
from optmodels.solution import Certificate, Solution
from optmodels.solvers.handover import builder, by_twin

if TYPE_CHECKING:
    from optmodels.builders.twin import Twin

NO_TWIN = "Use the default solver, or the twin on a sample of the rows."


@threads.restoring
@memory.refusing
def solve(
    model: Model, solver: str | None = None, *, form: str | None = None, tol: float | None = None
) -> Any:
    """Find the model's optimum, and certify it.

    Parameters
    ----------
    solver
        None for the fast path; "osqp", "ecos", "clarabel" or "highs" for the CVXPY twin; or a
        closed form that the model offers, such as "qr".
    form
        Which twin a generic solver gets, where there are several.
    tol
        The largest relative gap and KKT residual to accept: 1e-6, or 1e-5 for kernel SVMs.

    Returns
    -------
    Fit
        With `coef`, `intercept`, `objective`, `certificate` and `predict`.

    Raises
    ------
    InfeasibleError, UnboundedError
        If there is no optimum.
    ConvergenceError
        If no answer can be certified; it holds the best one.
    """
    routes(model)
    solver = "auto" if solver is None else str(solver).lower()
    with progress.Bar("Solving"):
        return optimum(model.afresh(), tolerance(model, tol), solver, form)


def optimum(model: Model, tol: float, solver: str = "auto", form: str | None = None) -> Any:
    """`solve` on a working copy, whose factorisations are kept for the next call."""
    model.require_stated()
    with threads.serial_blas:
        if parts := model.parts:
            work = 1e3 * model.extent * (model.thread_safe and solver == "auto")
            return model.assemble(
                threads.mapped(lambda part: optimum(part, tol, solver, form), parts, work)
            )
        try:
            fit = first_certified(model, _candidates(model, solver, form, tol), tol)
            return routes(model).finish(model, fit)
        except ConvergenceError:
            # A generic solver's "infeasible" proves nothing; the fast path raises with a witness.
            if model.may_lack_optimum and solver in GENERIC:
                with suppress(ConvergenceError):
                    optimum(model, tol)
            raise


def tolerance(model: Model, tol: float | None) -> float:
    return model.default_tol if tol is None else validation.scalar("tol", tol, strict=True)


def first_certified(model: Model, candidates: Iterator[Solution], tol: float) -> Any:
    best = None
    for solution in candidates:
        if any(x is not None and not np.isfinite(x).all() for x in (solution.coef, solution.dual)):
            continue
        fit = model.judge(solution, tol)
        if fit.certificate.ok:
            return fit
        if best is None or fit.certificate.error < best.certificate.error:
            best = fit
    if best is None:
        raise ConvergenceError("the solver found no finite answer.")
    raise ConvergenceError(
        f"{best.solver} could not be certified to tol={tol:g}: its best answer (see .solution) "
        f"has {best.certificate}. Try another solver, or a larger tol.",
        best,
    )


def _candidates(model: Model, solver: str, form: str | None, tol: float) -> Iterator[Solution]:
    table = routes(model)
    validation.choice(f"solver for {type(model).__name__}", solver, [*table.fast, *GENERIC])
    if solver in GENERIC:
        yield from by_twin(solver, _twin(model, form), model.core)
        return
    if form is not None:
        raise InputError(f"form chooses a CVXPY twin, so it needs a solver among {GENERIC}.")
    for solution in table.fast[solver](model.core, tol):
        if solver != "auto":
            solution.solver = solver
        yield solution


def _twin(model: Model, form: str | None) -> str:
    """Where the builder of this form is."""
    model.require_rows("A CVXPY twin", NO_TWIN)
    forms = routes(model).forms
    return forms[next(iter(forms)) if form is None else validation.choice("form", form, forms)]


def _require_whole(model: Model, verb: str) -> None:
    model.require_stated()
    if model.parts:
        raise InputError(
            f"This model is one problem per pair of classes: give {verb} one of model.parts."
        )


def to_cvxpy(model: Model, form: str | None = None) -> "Twin":
    """The model as a CVXPY problem, with `problem`, `coef` and named `constraints`.

    `form` is "split" or "norm" for a LASSO, and "primal" or "dual" for an SVM.
    """
    build = builder(_twin(model, form))
    _require_whole(model, "to_cvxpy")
    return build(model.afresh().core)


@threads.restoring
def certify(
    model: Model, coef: Any, intercept: Any = None, *, tol: float | None = None
) -> Certificate:
    """Judge any library's answer to a linear model.

    `intercept=None` takes the best intercept for `coef`.

    Examples
    --------
    >>> import optmodels as om
    >>> model = om.Lasso([[1, 0], [0, 1]], [3, 1], lam=3)
    >>> om.certify(model, [1.5, 0]).ok, om.certify(model, [1.5, 0.01]).ok
    (True, False)
    """
    routes(model)
    _require_whole(model, "certify")
    tol = tolerance(model, tol)
    with threads.serial_blas:
        model = model.afresh().core
        claim = model.claim(coef, intercept)
        if model.needs_dual:
            # Any feasible dual point gives a valid bound, and the certificate checks this one.
            claim = model.complete(claim, optimum(model, tol))
        return model.judge(claim, tol).certificate
