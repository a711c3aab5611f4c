"""scikit-learn estimators whose fits are certified: change the import, and read `certificate_`.

>>> from optmodels.estimators import Lasso
>>> lasso = Lasso(alpha=0.5).fit([[0], [2]], [1, 5])
>>> lasso.coef_, lasso.certificate_.ok
(array([1.5]), True)
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "optmodels.estimators needs scikit-learn: pip install scikit-learn.", name="sklearn"
    )

from optmodels.estimators.elastic_net import ElasticNet, ElasticNetCV, Lasso, LassoCV
from optmodels.estimators.glmnet import GLMNetClassifier, GLMNetRegressor
from optmodels.estimators.kernel_ridge import KernelRidge
from optmodels.estimators.logistic import LogisticRegression
from optmodels.estimators.regression import (
    ConstrainedRegression,
    LinearRegression,
    QuantileRegressor,
)
from optmodels.estimators.ridge import Ridge, RidgeCV
from optmodels.estimators.svc import SVC, NuSVC
from optmodels.estimators.svm import SVR, NuSVR, OneClassSVM

__all__ = [
    "SVC",
    "SVR",
    "ConstrainedRegression",
    "ElasticNet",
    "ElasticNetCV",
    "GLMNetClassifier",
    "GLMNetRegressor",
    "KernelRidge",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
]
