"""Fits, default paths and cross-validations against R's glmnet."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import optmodels as om
from tests.problems import FAMILIES
from tests.support import CONIC, csv, features, reference_json, stack

NAMES = {
    "alpha": "l1_ratio",
    "penalty.factor": "penalty_factor",
    "lower.limits": "lower",
    "upper.limits": "upper",
    "standardize.response": "standardize_response",
}
OPTIONS = [
    "lasso",
    "enet",
    "ridge",
    "weights",
    "offset",
    "penalty_factor",
    "limits",
    "raw",
    "combined",
]
CASES = [f"{family}/{options}" for family in FAMILIES for options in OPTIONS]
CASES += [f"{f}/{raw}no_intercept" for f in FAMILIES if f != "cox" for raw in ("", "raw_")]
CASES += ["multinomial/grouped", "mgaussian/standardize_response"]
VALIDATIONS = [f"{family}/{options}" for family in FAMILIES for options in ("default", "weights")]
VALIDATIONS += ["gaussian/mae", "binomial/auc", "binomial/class", "multinomial/class"]


def load(file, name, store=np.array):
    case = reference_json(f"r/{file}.json")["cases"][name]
    family, table = case["family"], csv(f"r/{case['family']}.csv")
    columns = {"cox": ["time", "status"], "mgaussian": ["y1", "y2"]}.get(family, ["y"])
    options = {NAMES.get(key, key): value for key, value in case["options"].items()}
    options.pop("type.measure", None)
    if options.pop("weights", False):
        options["sample_weight"] = table["w"]
    if options.pop("offset", False):
        options["offset"] = stack(table, [key for key in table if key.startswith("offset")])
    options["grouped"] = options.pop("type.multinomial", "") == "grouped"
    return om.GLMNet(store(features(table)), stack(table, columns), family, **options), case, table


def test_every_stored_case_is_listed():
    assert sorted(CASES) == sorted(reference_json("r/glmnet.json")["cases"])
    assert sorted(VALIDATIONS) == sorted(reference_json("r/cv_glmnet.json")["cases"])


def standardised(model, X, coef, intercept):
    """SD·β and the intercept at the columns' means, without what a multinomial leaves open."""
    coef = np.reshape(coef, (X.shape[1], -1))
    table = np.r_[X.std(axis=0)[:, None] * coef, [intercept + X.mean(axis=0) @ coef]]
    return table - table.mean(axis=1, keepdims=True) * (model.name == "multinomial")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_fits(name, store):
    model, case, table = load("glmnet", name, store)
    X, path = features(table), om.path(model, lam=case["lambda"], tol=1e-8)
    for i, fit in enumerate(path):
        expected = standardised(model, X, case["beta"][i], case["a0"][i] if case["a0"] else 0)
        for found in (fit, path.at(fit.lam)):
            assert_allclose(
                standardised(model, X, found.coef, found.intercept), expected, atol=3e-5
            )
    assert_allclose(path.deviance_explained, case["dev_ratio"], atol=1e-5)
    if model.name != "mgaussian":  # R reports that one centred and unscaled, whatever it fitted
        assert path[0].null_deviance == pytest.approx(case["nulldev"], rel=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_twins(name):
    model, case, _ = load("glmnet", name)
    report = om.crosscheck(model.replace(lam=case["lambda"][3]), CONIC)
    assert report.agree, report


@pytest.mark.parametrize(
    "name", [name for name in CASES if "limits" not in name and "combined" not in name]
)
def test_default_paths(name):
    model, case, _ = load("glmnet", name)
    path = om.path(model)
    assert path.values[0] == pytest.approx(case["lambda_max"], rel=1e-5)
    assert len(path) == case["default_path_length"]
    assert bool(path.note) == (len(path) < 100)


@pytest.mark.parametrize("name", VALIDATIONS)
def test_cross_validations(name):
    model, case, table = load("cv_glmnet", name)
    measure = case["options"].get("type.measure")
    cv = om.cross_validate(model, table["foldid"], lam=case["lambda"], measure=measure)
    assert_allclose(cv.mean, case["cvm"], rtol=1e-5)
    assert_allclose(cv.se, case["cvsd"], rtol=1e-4)
    assert (cv.best_value, cv.one_se_value) == (case["lambda_min"], case["lambda_1se"])
