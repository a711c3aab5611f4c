"""Where glmnet's default path starts, and where it ends."""

from dataclasses import replace

import numpy as np

from optmodels.arrays import Array, or_one
from optmodels.models import separation
from optmodels.models.glmnet import GLMNet
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.models.penalty import Penalty
from optmodels.solvers.block_newton import follower_for

# glmnet's rules for ending a default path: never before five penalties; once this much of the
# deviance is explained; or once it gains less than the share STALL over so many steps.
LEAST_LENGTH, SATURATED = 5, 0.999
STALL = {"poisson": (1e-4, 4), "cox": (1e-3, 4)}
USUAL_STALL = (1e-5, 1)
STOPPED = "the deviance explained has stopped growing"
# Ridge has no penalty at which all is zero; glmnet starts from that of this l1_ratio.
LEAST_L1_RATIO = 1e-3


def unpenalised_fit(problem: PenalisedLoss, tol: float) -> tuple[Array, Array]:
    """The coefficients and levels under an infinite penalty."""
    penalty = problem.penalty
    penalised = penalty.l1 + penalty.l2 > 0
    if not (~penalised & (problem.norms > 0)).any():
        return np.zeros(len(penalised)), problem.null_level
    lower, upper = (np.where(penalised, 0.0, limit) for limit in (penalty.lower, penalty.upper))
    alone = replace(problem, penalty=Penalty(len(penalised), lower=lower, upper=upper))
    trace = follower_for(alone, 1e-4 * tol).follow(np.zeros(1))
    separation.refute(alone, trace.B[0], trace.levels[0], 0.0)
    return trace.B[0], trace.levels[0]


def default_grid(model: GLMNet, problem: PenalisedLoss, tol: float) -> Array:
    """From the least penalty at which only the unpenalised columns are in use."""
    penalty, gradient = problem.penalty, problem.gradient(*unpenalised_fit(problem, tol))
    price = model.prices * max(model.l1_ratio, LEAST_L1_RATIO)
    pulls = penalty.pulls(gradient).reshape(-1, len(price)) * (price > 0)
    top = (pulls / or_one(price)).max() or 1.0
    return top * np.geomspace(1, model.lam_min_ratio, model.n_lams)


def path_end(model: GLMNet, B: Array | None, explained: Array | None) -> tuple[int, str]:
    """How many of the solutions so far a path keeps, and why no more; no reason if it goes on."""
    ends = []
    if B is not None:
        used = B.reshape(len(B), -1, model.design.p).any(axis=1)
        for name, counts in (
            ("max_variables", used.sum(axis=1)),
            ("max_ever_active", np.logical_or.accumulate(used).sum(axis=1)),
        ):
            if (over := counts > getattr(model, name)).any():
                ends.append((int(over.argmax()), f"the next fit would exceed {name}"))
    if explained is not None and len(explained) >= LEAST_LENGTH:
        share, steps = STALL.get(model.name, USUAL_STALL)
        now, before = explained[LEAST_LENGTH - 1 :], explained[LEAST_LENGTH - 1 - steps : -steps]
        relative = (
            1.0 if model.family.classes is not None else 1 - now if model.family.several else now
        )
        for reached, reason in (
            (
                now > SATURATED,
                f"the fit is saturated, with over {SATURATED:.1%} of the deviance explained",
            ),
            (
                (now - before < share * relative) & (now > 1e-2),
                STOPPED,
            ),
        ):
            if reached.any():
                ends.append((int(reached.argmax()) + LEAST_LENGTH, reason))
    return min(ends, default=(0, ""))
