"""Solve one generated problem, and say what came of it without relying on the certificate."""

import warnings
from dataclasses import replace

import optmodels as om
from tests import problems
from tests.objectives import evaluate
from tests.witnesses import proves, too_thin

SOUND = ["certified", "infeasible", "margin too thin", "unbounded", "InputError"]
FAULTS = ["ConvergenceError", "raw exception", "warning", "hang", "wrong answer"]
# The generator makes valid input, so these are the only reasons to refuse it.
REFUSALS = ["nu is too small", "monomials are too many"]
# A rival point counts only if it meets the constraints this well, whatever its certificate says.
FEASIBLE = 1e-13


def verdict(name, seed, twin=False):
    """One of SOUND or FAULTS, and the details of a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return judge(problems.model(name, seed), twin)
        except om.ConvergenceError as error:
            return "ConvergenceError", str(error)
        except Warning as error:
            return "warning", repr(error)
        except Exception as error:
            return "raw exception", repr(error)


def judge(model, twin=False):
    try:
        fit = om.solve(model)
    except (om.InfeasibleError, om.UnboundedError) as error:
        if not proves(model, error):
            if "float64 can resolve" in str(error) and too_thin(model, error):
                return "margin too thin", ""
            return "wrong answer", f"the witness does not prove that {error}"
        return "infeasible" if isinstance(error, om.InfeasibleError) else "unbounded", ""
    except om.InputError as error:
        if not any(reason in str(error) for reason in REFUSALS):
            return "wrong answer", f"valid input was refused: {error}"
        return "InputError", ""
    fault = objection(model, fit, _rival(model) if twin else None)
    return "wrong answer" if fault else "certified", fault


def objection(model, fit, rival=None):
    """What is wrong with a fit, if anything; `rival` is another fit that it must not lose to."""
    value, tol = evaluate(model, fit), fit.certificate.tol
    allowed = value.noise + 2 * tol * max(abs(value.objective), value.size)
    if not fit.certificate.ok:
        return f"it has {fit.certificate}"
    if not value.breach <= tol:
        return f"it breaks a constraint by {value.breach:.1e}"
    if not abs(value.objective - fit.objective) <= allowed:
        return f"it reports the objective {fit.objective:.10g}, but has {value.objective:.10g}"
    if rival is not None:
        # The optimum's multipliers price whatever the rival gains from a breach within rounding.
        other = evaluate(model, replace(rival, multipliers=fit.multipliers))
        if other.breach <= FEASIBLE and other.objective + other.noise < value.objective - allowed:
            return f"its objective is {value.objective:.10g}, the twin's {other.objective:.10g}"
    return ""


def _rival(model):
    """The twin's best point, certified or not."""
    try:
        return om.solve(model, "clarabel")
    except om.ConvergenceError as error:
        return error.solution
