"""Solve a twin with OSQP, ECOS, Clarabel or HiGHS, quietly, and trust no status."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.builders.twin import Attempt, Twin
from optmodels.errors import ConvergenceError, InputError
from optmodels.solution import Solution


def _osqp(eps: float, iterations: int) -> dict[str, Any]:
    return {"eps_abs": eps, "eps_rel": eps, "max_iter": iterations, "polishing": True}


def _ecos(eps: float) -> dict[str, Any]:
    return {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200}


def _clarabel(eps: float) -> dict[str, Any]:
    return {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps}


def _highs(eps: float) -> dict[str, Any]:
    return {
        "primal_feasibility_tolerance": eps,
        "dual_feasibility_tolerance": eps,
        "qp_iteration_limit": 10**5,
        "qp_regularization_value": 1e-12,
    }


# Each solver's attempts, in order: its settings, and the zoom of the twin (see `Attempt`).
ATTEMPTS = {
    "osqp": [(_osqp(1e-6, 10000), 1.0), (_osqp(1e-10, 50000), 1.0), (_osqp(1e-8, 20000), 1e-3)],
    "ecos": [(_ecos(1e-12), zoom) for zoom in (1.0, 1e-2, 1e-3, 1e-5)],
    "clarabel": [
        (_clarabel(1e-11), 1.0),
        *((_clarabel(1e-13), zoom) for zoom in (1e-2, 1e-3, 1e-5)),
    ],
    "highs": [(_highs(1e-9), zoom) for zoom in (1.0, 1e-3)],
}
# No scaled variable is this large at an optimum.
DIVERGED = 1e30
# Standard output and the warning filters belong to the whole process.
_QUIET = threading.Lock()


def installed(solver: str) -> bool:
    return solver.upper() in cp.installed_solvers()


def generic(solver: str, build: Callable[..., Twin], name: str) -> Iterator[Solution]:
    """Answers to the twin that `build` makes, under ever tighter settings."""
    if not installed(solver):
        raise InputError(f"solver={solver!r} is not installed: pip install {solver}.")
    earlier = None
    for settings, zoom in ATTEMPTS[solver]:
        twin = build(Attempt(solver == "ecos", earlier if zoom < 1 else None, zoom))
        if run(twin.problem, solver, settings):
            earlier = replace(twin.recover(twin), solver=name)
            yield earlier
    if earlier is None:
        raise ConvergenceError(
            f"{name} found no answer (status: {twin.problem.status or 'error'})."
        )


def run(problem: cp.Problem, solver: str, settings: dict[str, Any]) -> bool:
    """Whether the solver left a point in the problem's variables."""
    with _QUIET, redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            data, chain, inverse = problem.get_problem_data(solver.upper(), solver_opts=settings)
        except cp.SolverError as error:
            raise InputError(
                f"solver={solver!r} cannot take this model, which needs cones that it lacks. "
                'Use "clarabel".'
            ) from error
        try:
            raw = chain.solve_via_data(problem, data, False, False, dict(settings))
            if _interrupted(solver, raw):
                raise KeyboardInterrupt
            problem.unpack_results(raw, chain, inverse)
        except cp.SolverError:
            return False
    values = [variable.value for variable in problem.variables()]
    return all(value is not None and np.abs(value).max() < DIVERGED for value in values)


def _interrupted(solver: str, raw: Any) -> bool:
    """OSQP and ECOS catch Ctrl-C themselves, and CVXPY would report it as their failure."""
    if solver == "osqp":
        return raw.info.status == "interrupted"
    return solver == "ecos" and raw["info"]["exitFlag"] == -4
