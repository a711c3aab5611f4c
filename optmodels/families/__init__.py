"""glmnet's families: how each reads y, and its loss, curvature and held-out measures."""

from optmodels.families.base import Family
from optmodels.families.categorical import Binomial, Multinomial
from optmodels.families.cox import Cox
from optmodels.families.numeric import Gaussian, MultiGaussian, Poisson

FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "binomial": Binomial,
    "poisson": Poisson,
    "multinomial": Multinomial,
    "cox": Cox,
    "mgaussian": MultiGaussian,
}
