import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="The LASSO, quantiles and SVMs")


@app.cell
def _():
    from optmodels.demos import lasso_svm as demos
    from optmodels.demos.notebook import controls, introduction, show

    introduction("The LASSO, quantiles and support vector machines")
    return controls, demos, show


@app.cell
def _(controls, demos):
    (l1_and_l2_balls := controls(demos.l1_and_l2_balls))
    return (l1_and_l2_balls,)


@app.cell
def _(demos, l1_and_l2_balls, show):
    show(demos.l1_and_l2_balls, l1_and_l2_balls)
    return


@app.cell
def _(controls, demos):
    (plus_and_minus := controls(demos.plus_and_minus))
    return (plus_and_minus,)


@app.cell
def _(demos, plus_and_minus, show):
    show(demos.plus_and_minus, plus_and_minus)
    return


@app.cell
def _(controls, demos):
    (priors := controls(demos.priors))
    return (priors,)


@app.cell
def _(demos, priors, show):
    show(demos.priors, priors)
    return


@app.cell
def _(controls, demos):
    (glmnet_path := controls(demos.glmnet_path))
    return (glmnet_path,)


@app.cell
def _(demos, glmnet_path, show):
    show(demos.glmnet_path, glmnet_path)
    return


@app.cell
def _(controls, demos):
    (quantile_regression := controls(demos.quantile_regression))
    return (quantile_regression,)


@app.cell
def _(demos, quantile_regression, show):
    show(demos.quantile_regression, quantile_regression)
    return


@app.cell
def _(controls, demos):
    (margins := controls(demos.margins))
    return (margins,)


@app.cell
def _(demos, margins, show):
    show(demos.margins, margins)
    return


@app.cell
def _(controls, demos):
    (primal_and_dual := controls(demos.primal_and_dual))
    return (primal_and_dual,)


@app.cell
def _(demos, primal_and_dual, show):
    show(demos.primal_and_dual, primal_and_dual)
    return


@app.cell
def _(controls, demos):
    (svm_kernels := controls(demos.svm_kernels))
    return (svm_kernels,)


@app.cell
def _(demos, show, svm_kernels):
    show(demos.svm_kernels, svm_kernels)
    return


@app.cell
def _(controls, demos):
    (effect_of_c := controls(demos.effect_of_c))
    return (effect_of_c,)


@app.cell
def _(demos, effect_of_c, show):
    show(demos.effect_of_c, effect_of_c)
    return


if __name__ == "__main__":
    app.run()
