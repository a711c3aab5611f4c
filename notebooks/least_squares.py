import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Least squares and its variants")


@app.cell
def _():
    from optmodels.demos import least_squares as demos
    from optmodels.demos.notebook import controls, introduction, show

    introduction("Least squares and its variants")
    return controls, demos, show


@app.cell
def _(controls, demos):
    (projection := controls(demos.projection))
    return (projection,)


@app.cell
def _(demos, projection, show):
    show(demos.projection, projection)
    return


@app.cell
def _(controls, demos):
    (conditioning := controls(demos.conditioning))
    return (conditioning,)


@app.cell
def _(demos, conditioning, show):
    show(demos.conditioning, conditioning)
    return


@app.cell
def _(controls, demos):
    (minimum_norm := controls(demos.minimum_norm))
    return (minimum_norm,)


@app.cell
def _(demos, minimum_norm, show):
    show(demos.minimum_norm, minimum_norm)
    return


@app.cell
def _(controls, demos):
    (advertising := controls(demos.advertising))
    return (advertising,)


@app.cell
def _(demos, advertising, show):
    show(demos.advertising, advertising)
    return


@app.cell
def _(controls, demos):
    (weights := controls(demos.weights))
    return (weights,)


@app.cell
def _(demos, weights, show):
    show(demos.weights, weights)
    return


@app.cell
def _(controls, demos):
    (ridge := controls(demos.ridge))
    return (ridge,)


@app.cell
def _(demos, ridge, show):
    show(demos.ridge, ridge)
    return


@app.cell
def _(controls, demos):
    (autoregression := controls(demos.autoregression))
    return (autoregression,)


@app.cell
def _(demos, autoregression, show):
    show(demos.autoregression, autoregression)
    return


@app.cell
def _(controls, demos):
    (nonlinear_autoregression := controls(demos.nonlinear_autoregression))
    return (nonlinear_autoregression,)


@app.cell
def _(demos, nonlinear_autoregression, show):
    show(demos.nonlinear_autoregression, nonlinear_autoregression)
    return


@app.cell
def _(controls, demos):
    (kernel_trick := controls(demos.kernel_trick))
    return (kernel_trick,)


@app.cell
def _(demos, kernel_trick, show):
    show(demos.kernel_trick, kernel_trick)
    return


if __name__ == "__main__":
    app.run()
