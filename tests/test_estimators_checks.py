"""scikit-learn's own checks of an estimator, with no expected failures."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from optmodels import estimators

SHORT_PATH = {"alphas": 4, "cv": 3}
SETTINGS = {"LassoCV": SHORT_PATH, "ElasticNetCV": SHORT_PATH}


@parametrize_with_checks(
    [getattr(estimators, name)(**SETTINGS.get(name, {})) for name in estimators.__all__]
)
def test_scikit_learn_check(estimator, check):
    if isinstance(estimator, estimators.NuSVC) and "weight_equivalence" in check.func.__name__:
        # This check's classes are so unequal that the problem has no solution above nu=0.353.
        estimator = estimators.NuSVC(nu=0.3)
    check(estimator)
