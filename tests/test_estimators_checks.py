"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import (
    check_sample_weight_equivalence_on_sparse_data,
    parametrize_with_checks,
)

from optmodels import estimators

SHORT_PATH = {"alphas": 4, "cv": 3}
SETTINGS = {"LassoCV": SHORT_PATH, "ElasticNetCV": SHORT_PATH}


@parametrize_with_checks(
    [getattr(estimators, name)(**SETTINGS.get(name, {})) for name in estimators.__all__]
)
def test_scikit_learn_check(estimator, check):
    if isinstance(estimator, estimators.NuSVC) and "weight_equivalence" in check.func.__name__:
        # This check's classes are so unequal that the default nu has no solution, here or in
        # scikit-learn, which lists the check as an expected failure of its own NuSVC.
        with pytest.raises(ValueError, match=r"nu=0\.5 is infeasible.*0\.35"):
            check(estimator)
        estimator = estimators.NuSVC(nu=0.3)
    check(estimator)


def test_weights_are_repeated_rows_at_a_cross_validated_penalty():
    estimator = estimators.GLMNetClassifier("min", n_lams=10)
    check_sample_weight_equivalence_on_sparse_data("GLMNetClassifier", estimator)
