"""Penalties as prior beliefs."""

from typing import Annotated

import numpy as np
import pandas as pd
from scipy import stats

import optmodels as om
from optmodels.demos.blocks import Blocks, Formula, Plot, axes, checked
from optmodels.demos.demo import Slider, between


def priors(
    lam: Annotated[float, Slider("penalty λ", between(0.5, 6, 0.5))] = 3.0,
    estimate: Annotated[float, Slider("least-squares estimate", between(-3, 3, 0.25))] = 1.25,
) -> Blocks:
    """The Bayesian reading of both penalties."""
    sigma, rng = 1.0, np.random.default_rng(0)
    x, noise = rng.normal(scale=sigma, size=(2, 20))
    x /= np.linalg.norm(x)
    X, y = x[:, None], noise + (estimate - x @ noise) * x
    models = {"LASSO": om.Lasso(X, y, lam=lam), "ridge": om.Ridge(X, y, lam=lam)}
    beliefs = {
        "LASSO": ("Laplace", stats.laplace(scale=2 * sigma**2 / lam)),
        "ridge": ("normal", stats.norm(scale=sigma / lam**0.5)),
    }

    yield (
        r"Suppose that $y = Xb$ plus normal noise of variance $\sigma^2$, and that we hold a prior "
        "belief $p(b)$ about the coefficients. By Bayes' rule, the most probable $b$ given the "
        "data minimises the RSS plus a term that comes from the prior. A Laplace (double "
        "exponential) prior makes that term the LASSO's penalty, and a normal one ridge's."
    )
    yield Formula(
        r"-2\sigma^2 \, \log \, p(b \mid y) = \|Xb - y\|^2",
        r"- 2\sigma^2 \, \log \, p(b) + \text{const}",
    )
    yield Formula(
        r"\text{Laplace: } p(b_j) \propto \exp \left( -\frac{\lambda {|b_j|}}{2\sigma^2} \right)",
        r"\text{normal: } p(b_j) \propto \exp \left( -\frac{\lambda b_j^2}{2\sigma^2} \right)",
    )

    b = np.arange(-16000, 16001) / 2000
    likelihood = stats.norm(np.outer(b, x), sigma).pdf(y).prod(axis=1)
    before = axes(title="priors", xlabel="$b$", ylabel="density", xlim=(-4, 4))
    after = axes(title="posteriors", xlabel="$b$", ylabel="density", xlim=(-4, 4))
    after.plot(b, likelihood / np.trapezoid(likelihood, b), "k:", label="likelihood")
    rows = {}
    for colour, (name, (shape, prior)) in zip(("C0", "C1"), beliefs.items(), strict=True):
        posterior = likelihood * prior.pdf(b)
        posterior /= np.trapezoid(posterior, b)
        (answer,) = om.solve(models[name]).coef
        before.plot(b, prior.pdf(b), colour, label=f"{shape} ({name})")
        after.plot(b, posterior, colour, label=f"{shape} prior")
        after.plot(answer, np.interp(answer, b, posterior), f"{colour}o", label=f"{name} answer")
        rows[name] = answer, b[posterior.argmax()], np.trapezoid(b * posterior, b)
    before.legend(loc="upper left", fontsize="small")
    after.legend(loc="upper left" if estimate >= 0 else "upper right", fontsize="small")
    yield Plot(before, "The Laplace prior has a sharp peak at zero, and heavier tails.")
    yield Plot(after, "Each solver's answer sits on the summit of its posterior.")
    yield (
        "Here there is one coefficient, so the posterior can be worked out on a grid, with no "
        "solver. The Laplace prior's peak survives as a kink. Until the least-squares estimate is "
        f"further than {lam / 2 / (x @ x):.3g} from zero, that kink is the summit, and the LASSO "
        "answers exactly zero. Only the mode behaves so: the posterior mean is merely shrunk."
    )
    columns = ["solver's answer", "posterior mode, on the grid", "posterior mean"]
    yield pd.DataFrame.from_dict(rows, orient="index", columns=columns).round(10)
    yield checked(models["LASSO"])
