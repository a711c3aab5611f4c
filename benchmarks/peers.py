"""optmodels beside other libraries, each at its defaults."""

from benchmarks import doors, glmnet, least_squares, quantile, svm
from benchmarks.harness import Job, main

JOBS: dict[str, Job] = {
    "least-squares": least_squares.least_squares,
    "ridge": least_squares.ridge,
    "leave-one-out": least_squares.leave_one_out,
    "kernel-ridge": least_squares.kernel_ridge,
    "lasso": glmnet.single_fits,
    "gaussian-path": glmnet.gaussian_paths,
    "cross-validation": glmnet.cross_validations,
    "glm-path": glmnet.glm_paths,
    "kernel-svm": svm.kernel_svm,
    "small-kernel-svm": svm.small_kernel_svm,
    "svm-prediction": svm.predictions,
    "linear-svm": svm.linear_svm,
    "nystroem": svm.nystroem,
    "svm-search": svm.searches,
    "quantile": quantile.fits,
    "solve": doors.solves,
    "estimator": doors.estimator_fits,
    "frame": doors.frames,
    "sparse": doors.sparse_fits,
    "predict": doors.predictions,
    "estimator-search": doors.searches,
    "other-models": doors.other_models,
}

if __name__ == "__main__":
    main(JOBS, __doc__)
