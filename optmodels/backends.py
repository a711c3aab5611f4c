"""Run OSQP, ECOS, Clarabel or HiGHS on a CVXPY problem: quietly, and open to Ctrl-C."""

import io
import threading
import warnings
from contextlib import redirect_stdout
from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.errors import InputError

# No scaled variable is this large at an optimum.
DIVERGED = 1e30
# Standard output and the warning filters belong to the whole process.
_QUIET = threading.Lock()


def installed(solver: str) -> bool:
    return solver.upper() in cp.installed_solvers()


def osqp(eps: float, iterations: int) -> dict[str, Any]:
    return {"eps_abs": eps, "eps_rel": eps, "max_iter": iterations, "polishing": True}


def ecos(eps: float) -> dict[str, Any]:
    return {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200}


def clarabel(eps: float) -> dict[str, Any]:
    return {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps}


def highs(eps: float) -> dict[str, Any]:
    return {
        "primal_feasibility_tolerance": eps,
        "dual_feasibility_tolerance": eps,
        "qp_iteration_limit": 10**5,
        "qp_regularization_value": 1e-12,
    }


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
        except (cp.SolverError, ValueError):  # ECOS raises the latter on an empty matrix
            return False
    values = [variable.value for variable in problem.variables()]
    return all(value is not None and np.abs(value).max() < DIVERGED for value in values)


def _interrupted(solver: str, raw: Any) -> bool:
    """OSQP and ECOS catch Ctrl-C themselves, and CVXPY would report it as their failure."""
    if solver == "osqp":
        return raw.info.status == "interrupted"
    return solver == "ecos" and raw["info"]["exitFlag"] == -4
