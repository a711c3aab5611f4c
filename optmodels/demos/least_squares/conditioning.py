"""What forming XᵀX costs in accuracy."""

from typing import Annotated

import numpy as np

import optmodels as om
from optmodels.arrays import EPS, Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider

ROWS, COLUMNS = 100, 8
POWERS = range(13)
# Every route, the general solvers too, still certifies its answer at a condition number of 10³.
MILD = 3


def conditioning(
    power: Annotated[int, Slider("log₁₀ of the condition number", POWERS)] = 10,
) -> Blocks:
    """QR against the normal equations."""
    yield (
        "The condition number $κ$ of $X$, its largest singular value over its smallest, says how "
        "nearly dependent the columns are. That of $X^T X$ is $κ^2$, so forming it throws away "
        "twice as many digits. Factoring $X = QR$, with orthonormal columns in $Q$ and a "
        "triangular $R$, solves the same problem without that product. Here $y = Xb$ for a known "
        "$b$, so all error comes from rounding, whose unit is $ε$."
    )
    yield Formula(r"\text{normal equations:}\quad X^T X b = X^T y", r"\text{QR:}\quad Rb = Q^T y")

    kappa = 10.0 ** np.array(POWERS)
    normal, qr = (np.array([_error(k, solver) for k in POWERS]) for solver in ("normal", "qr"))
    ax = axes(xlabel="condition number κ", ylabel="relative error in b", ylim=(1e-17, 10))
    ax.loglog(kappa, normal, "o", color="C3", label="normal equations")
    ax.loglog(kappa, EPS * kappa**2, color="C3", lw=0.8, label="εκ²")
    ax.loglog(kappa, qr, "s", color="C0", label="QR")
    ax.loglog(kappa, EPS * kappa, color="C0", lw=0.8, label="εκ")
    ax.axvline(kappa[power], color="k", ls=":", label="chosen κ")
    ax.legend(loc="upper left", fontsize="small")
    yield Plot(ax, "Where the red dots stop, $X^T X$ is too nearly singular to be solved.")

    X, ranks = _design(power), np.arange(1, COLUMNS + 1)
    ax = axes(xlabel="singular value, largest first", ylabel="size", ylim=(1e-25, 10))
    ax.semilogy(ranks, values := np.linalg.svdvals(X), "s-", color="C0", label="X")
    ax.semilogy(ranks, values**2, "--", color="C3", lw=0.8, label="XᵀX, exact")
    ax.semilogy(ranks, np.linalg.svdvals(X.T @ X), "o", color="C3", label="XᵀX, as computed")
    ax.axhspan(1e-25, EPS, color="grey", alpha=0.15, label="below ε")
    ax.legend(loc="lower left")
    yield Plot(ax, "The cause, at the chosen $κ$: what squaring pushes below $ε$ is lost.")

    yield Numbers(
        {
            "condition number of X": np.linalg.cond(X),
            "error of the normal equations": "no answer"
            if np.isnan(normal[power])
            else normal[power],
            "error of QR": qr[power],
        }
    )
    yield (
        "With a large residual the problem itself is as sensitive as $κ^2$, and QR gains less. "
        "General solvers also give up as $κ$ grows, so the cross-check stays at "
        f"$κ = 10^{{{MILD}}}$. Its objectives are all zero but for rounding."
    )
    yield checked(_model(MILD))


def _design(power: int) -> Array:
    """A matrix whose singular values fall evenly, on a log scale, from 1 to 10^−power."""
    rng = np.random.default_rng(0)
    U, _, Vt = np.linalg.svd(rng.normal(size=(ROWS, COLUMNS)), full_matrices=False)
    return U * np.logspace(0, -power, COLUMNS) @ Vt


def _model(power: int) -> om.LeastSquares:
    """A problem whose solution is all ones."""
    X = _design(power)
    return om.LeastSquares(X, X.sum(axis=1))


def _error(power: int, solver: str) -> float:
    """The relative error of the solver's answer, certified or not; NaN if it has none."""
    try:
        fit = om.solve(_model(power), solver)
    except om.ConvergenceError as failure:
        fit = failure.solution
    return np.nan if fit is None else float(np.linalg.norm(fit.coef - 1) / np.sqrt(COLUMNS))
