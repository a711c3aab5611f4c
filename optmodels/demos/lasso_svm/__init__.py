"""The LASSO, quantile regression and support vector machines."""

from optmodels.demos.demo import Demo
from optmodels.demos.lasso_svm.balls import l1_and_l2_balls
from optmodels.demos.lasso_svm.bayes import priors
from optmodels.demos.lasso_svm.duality import primal_and_dual
from optmodels.demos.lasso_svm.glmnet import glmnet_path
from optmodels.demos.lasso_svm.hard_and_soft import margins
from optmodels.demos.lasso_svm.nonlinear import effect_of_c, svm_kernels
from optmodels.demos.lasso_svm.quantiles import quantile_regression
from optmodels.demos.lasso_svm.split import plus_and_minus

DEMOS: list[Demo] = [
    l1_and_l2_balls,
    plus_and_minus,
    priors,
    glmnet_path,
    quantile_regression,
    margins,
    primal_and_dual,
    svm_kernels,
    effect_of_c,
]
