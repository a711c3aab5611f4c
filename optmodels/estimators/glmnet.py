"""glmnet's objective, at a given penalty or at one chosen as cv.glmnet does."""

from dataclasses import KW_ONLY
from typing import Any, Self

from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from optmodels import validation
from optmodels.arrays import Array
from optmodels.estimators.base import parameters
from optmodels.estimators.inputs import read_classes
from optmodels.estimators.linear import LinearClassifier, LinearEstimator, LinearRegressor, Rows
from optmodels.families import FAMILIES
from optmodels.models.glmnet import GLMNet
from optmodels.selection.cross_validation import cross_validate

PASSED_ON = (
    "l1_ratio",
    "standardize",
    "penalty_factor",
    "lower",
    "upper",
    "n_lams",
    "lam_min_ratio",
)


@parameters
class _GLMNet(LinearEstimator):
    lam: float | str = 0.01
    _: KW_ONLY
    l1_ratio: float = 1.0
    standardize: bool = True
    penalty_factor: Any = None
    lower: Any = None
    upper: Any = None
    n_lams: int = 100
    lam_min_ratio: float | None = None
    cv: Any = None
    measure: str | None = None
    tol: float = 1e-6

    def _optimum(self, data: Rows, family: str, **options: Any) -> Any:
        X, y, weights = data
        options |= self._options(weights) | self._stated(PASSED_ON)
        if isinstance(self.lam, str):
            validation.choice("lam, if it is no number,", self.lam, ["min", "1se"])
            model = GLMNet(X, y, family, **options)
            splitter = check_cv(self.cv, y, classifier=is_classifier(self))
            folds = splitter.split(X, y)
            found = cross_validate(model, folds, measure=self.measure, tol=self._tolerance(model))
            self.lams_, self.cv_mean_, self.cv_se_ = found.values, found.mean, found.se
            lam = found.best_value if self.lam == "min" else found.one_se_value
        else:
            lam = validation.scalar("lam", self.lam)
        # A point of a path stops at the tolerance, where a single fit goes on to more digits.
        fit = self._solve(GLMNet(X, y, family, lam, **options))
        self.lam_, self.deviance_explained_ = fit.lam, fit.deviance_explained
        return fit


@parameters
class GLMNetRegressor(LinearRegressor, _GLMNet):
    """`om.GLMNet` for numbers or counts.

    Parameters
    ----------
    lam
        glmnet's λ; or "min" for the best in cross-validation, or "1se" for the largest within one
        standard error of that.
    family
        "gaussian" or "poisson". Several gaussian targets share their columns, as in "mgaussian".
    l1_ratio, standardize, penalty_factor, lower, upper, n_lams, lam_min_ratio
        As for `om.GLMNet`.
    cv, measure
        scikit-learn's folds, five by default, and the measure as for `om.cross_validate`.
    tol
        Tightens the certificate.

    Attributes
    ----------
    lam_, deviance_explained_
        The penalty of the fit, and the share of the null deviance that it explains.
    lams_, cv_mean_, cv_se_
        After cross-validation: the grid, and the measure with its standard error along it.

    Examples
    --------
    >>> counts = GLMNetRegressor(0, family="poisson").fit([[0], [0], [1], [1]], [1, 3, 4, 8])
    >>> counts.predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    _: KW_ONLY
    family: str = "gaussian"

    _several_targets = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        tags.target_tags.multi_output = self.family != "poisson"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse."""
        family = validation.choice("family", self.family, ["gaussian", "poisson"])
        data = _, y, _ = self._read(X, y, sample_weight)
        self._keep([self._optimum(data, "mgaussian" if y.size > len(y) else family)], y)
        return self

    def predict(self, X: Any) -> Array:
        """The mean of y at each row of X."""
        return FAMILIES[self.family].mean(self._scores(X))


@parameters
class GLMNetClassifier(LinearClassifier, _GLMNet):
    """`om.GLMNet` for labels: binomial for two classes, and multinomial for more.

    Parameters
    ----------
    grouped
        Whether more than two classes must all use the same columns.
    class_weight
        Factors on the weights, as a dict by label, or "balanced".

    The other parameters, and the attributes, are those of `GLMNetRegressor`.
    """

    _: KW_ONLY
    grouped: bool = False
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse, and labels of any type."""
        X, y, weights = self._read(X, y, sample_weight)
        self.classes_, _, codes, weights = read_classes(y, weights, self.class_weight)
        grouped = validation.flag("grouped", self.grouped) and len(self.classes_) > 2
        self._adopt([self._optimum((X, codes, weights), self._family, grouped=grouped)])
        return self
