"""Worker processes on loopback give the answers of one process, even if one of them dies."""

import os

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib.parallel import ThreadingBackend

import optmodels as om
from tests.support import assert_close, regression

X, Y = regression(3, 4000, 8)
LABELS = np.random.default_rng(0).logistic(size=len(Y)) + Y > np.median(Y)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def test_cross_validation_runs_on_the_workers(client):
    here = os.getpid()

    def elsewhere(block):
        assert os.getpid() != here
        return block

    rows = da.from_array(X, (700, 8)).map_blocks(elsewhere, meta=X[:0])
    cv, expected = (om.cross_validate(om.GLMNet(A, Y)) for A in (rows, X))
    assert_close(cv.mean, expected.mean)
    assert_close(cv.best.predict(rows).compute(), expected.best.predict(X))


def test_joblib_spreads_any_model(client):
    svm = om.SoftMarginSVM(X[:300], LABELS[:300], kernel=om.kernels.Gaussian())
    jobs = [
        lambda: om.cross_validate(svm, 3, C=[0.1, 1], kernel=[None, svm.kernel]).mean,
        lambda: om.cross_validate(om.QuantileRegression(X, Y), holdout=0.3, lam=[1, 99]).mean,
        lambda: om.cross_validate(om.Ridge(X, Y), "loo", lam=[1, 99]).mean,
        lambda: om.cross_validate(om.LeastSquares(X[:9, :2], Y[:9]), "loo", measure="mae").mean,
        lambda: om.path(om.GLMNet(X, LABELS, "binomial", 0.01), l1_ratio=[0.1, 1]).coefs,
    ]
    for job in jobs:
        expected = job()
        before = client.run(lambda dask_worker: dask_worker.state.executed_count)
        with joblib.parallel_config(backend="dask"):
            assert_close(job(), expected, 1e-6)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before


def test_a_worker_may_die_in_the_middle_of_a_fit(client, tmp_path):
    def fragile(block, block_id=None):
        if block_id == (2, 0):
            with (tmp_path / "reads").open("a") as reads:
                reads.write(".")
            if (tmp_path / "reads").read_text() == "....":
                os._exit(1)
        return block

    before = set(client.run(os.getpid).values())
    rows = da.from_array(X, (500, 8))
    unharmed, fit = (
        om.solve(om.GLMNet(A, LABELS, "binomial", 0.01))
        for A in (rows, rows.map_blocks(fragile, meta=X[:0]))
    )
    assert len((tmp_path / "reads").read_text()) > 5
    client.wait_for_workers(2, timeout=60)
    assert before - set(client.run(os.getpid).values())
    np.testing.assert_array_equal(fit.coef, unharmed.coef)
    assert_close(fit.coef, om.solve(om.GLMNet(X, LABELS, "binomial", 0.01)).coef, 1e-6)


def test_a_backend_need_not_return_results_as_they_come():
    class AllAtOnce(ThreadingBackend):
        supports_return_generator = False  # as for "multiprocessing"

    model = om.QuantileRegression(X[:200], Y[:200])
    expected = om.cross_validate(model, 3, lam=[1, 99]).mean
    with joblib.parallel_config(AllAtOnce(nesting_level=0), n_jobs=2):
        assert_close(om.cross_validate(model, 3, lam=[1, 99]).mean, expected)


def test_n_jobs_needs_no_cluster():
    model = om.Lasso(X, Y)
    assert_close(om.cross_validate(model, n_jobs=2).mean, om.cross_validate(model).mean)
    with pytest.raises(om.InputError, match="n_jobs"):
        om.cross_validate(model, n_jobs=0)
