"""Every demo, by chapter and in reading order."""

from optmodels.demos import lasso_svm, least_squares, real_data
from optmodels.demos.demo import Demo

CHAPTERS: dict[str, list[Demo]] = {
    "Least squares and its variants": least_squares.DEMOS,
    "The LASSO, quantiles and support vector machines": lasso_svm.DEMOS,
    "Real data by every route": real_data.DEMOS,
}

DEMOS: dict[str, Demo] = {demo.__name__: demo for demos in CHAPTERS.values() for demo in demos}
