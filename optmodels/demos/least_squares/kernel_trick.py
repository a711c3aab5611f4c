"""Ridge on polynomial features, with and without forming them."""

from collections.abc import Callable
from functools import partial
from timeit import repeat
from typing import Annotated

import numpy as np

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider
from optmodels.kernels import Polynomial, Precomputed

ROWS, NEW_ROWS, LAM = 80, 40, 1.0
WIDTHS = (2, 4, 6, 8, 12, 16)


def kernel_trick(
    degree: Annotated[int, Slider("degree d", range(1, 5))] = 4,
    width: Annotated[int, Slider("columns p", WIDTHS)] = 16,
) -> Blocks:
    """The kernel trick against explicit features."""
    kernel = Polynomial(degree)
    X, y, new = _data(width)
    routes = {"explicit features": _by_features, "kernel": _by_kernel}
    explicit, implicit = (route(kernel, X, y, new) for route in routes.values())

    yield (
        f"A polynomial of degree {degree} in {width} variables has {kernel.count(width)} terms. "
        "Ridge regression on those features $φ(x)$ needs a coefficient for each. Yet the best "
        "vector of them is a combination of the training rows' features, since any part at right "
        "angles to those would add to the penalty and change no fitted value."
    )
    yield (
        f"That leaves one unknown $v_i$ for each of the {ROWS} rows, and the features appear only "
        "in inner products. If each term is scaled by the square root of its multinomial "
        "coefficient, a kernel $k$ gives those products without forming any feature."
    )
    yield Formula(
        r"k(x, z) = φ(x)^T φ(z) = (1 + x^T z)^d",
        r"K_{ij} = k(x_i, x_j)",
        r"(K + λI)\, v = y",
        r"\hat{y}(x) = \sum_i v_i\, k(x_i, x)",
    )

    ax = axes(xlabel="prediction from explicit features", ylabel="prediction from the kernel")
    ax.plot(explicit, implicit, "o", mfc="none", label="new rows")
    ax.axline((0, 0), slope=1, color="k", lw=0.8, label="equal")
    ax.legend()
    yield Plot(ax, "The two are one model: they predict the same for rows that neither has seen.")

    times = {
        name: {p: _milliseconds(partial(route, kernel, *_data(p))) for p in WIDTHS}
        for name, route in routes.items()
    }
    ax = axes(xlabel="columns p (number of features)", ylabel="milliseconds to fit and predict")
    for name, each in times.items():
        ax.semilogy(WIDTHS, list(each.values()), "o-", label=name)
    ax.axvline(width, color="k", ls=":", label="chosen p")
    low, high = ax.get_ylim()
    ax.set_ylim(low / 2, max(high, 100 * low))  # a narrower range would magnify the clock's noise
    ax.set_xticks(WIDTHS, [f"{p}\n({kernel.count(p)})" for p in WIDTHS])
    ax.legend(loc="upper left")
    yield Plot(
        ax,
        "Explicit features take longer the more there are. The kernel's time is set mostly by "
        "the number of rows, so it wins once features outnumber rows.",
    )

    yield Numbers(
        {
            "unknowns with explicit features": kernel.count(width),
            "unknowns with the kernel": ROWS,
            "largest difference in prediction": np.abs(explicit - implicit).max(),
        }
        | {f"milliseconds by {name}": each[width] for name, each in times.items()}
    )
    yield (
        r"The Gaussian kernel $\exp(-\|x - z\|^2 / (2σ^2))$ has infinitely many features. They "
        "could never be written out, but its matrix $K$ is no larger than this one."
    )
    yield checked(om.KernelRidge(X, y, kernel, LAM))


def _data(width: int) -> tuple[Array, Array, Array]:
    """Training rows of about unit length, their responses, and new rows."""
    X = np.random.default_rng(0).normal(size=(ROWS + NEW_ROWS, width)) / np.sqrt(width)
    return X[:ROWS], np.sin(2 * X[:ROWS].sum(axis=1)), X[ROWS:]


def _by_features(kernel: Polynomial, X: Array, y: Array, new: Array) -> Array:
    features = kernel.features(np.r_[X, new])
    return om.solve(om.Ridge(features[: len(X)], y, lam=LAM)).predict(features[len(X) :])


def _by_kernel(kernel: Polynomial, X: Array, y: Array, new: Array) -> Array:
    # Given the kernel itself, KernelRidge would switch to the features whenever they are few.
    return om.solve(om.KernelRidge(kernel(X), y, Precomputed(), LAM)).predict(kernel(new, X))


def _milliseconds(work: Callable[[], Array]) -> float:
    return 1e3 * min(repeat(work, number=1, repeat=2))
