# Times one call of an R peer on the arrays in the working directory; see external.py.
suppressMessages({library(jsonlite); library(Matrix)})
job <- fromJSON("job")
o <- job$options
a <- Map(function(name, shape) {
  values <- readBin(name, "double", prod(shape))
  if (length(shape) == 2) matrix(values, shape[1]) else values
}, names(job$shapes), job$shapes)
X <- if (is.null(a$X)) sparseMatrix(i = a$indices, p = a$indptr, x = a$data, dims = a$shape, index1 = FALSE) else a$X

timed <- function(call) {
  times <- c()
  while (sum(times) < 0.3) {
    start <- Sys.time()
    answer <- suppressWarnings(call())
    times <- c(times, as.double(Sys.time() - start, units = "secs"))
  }
  list(seconds = median(times), answer = answer)
}
fastest <- function(runs) runs[[which.min(sapply(runs, `[[`, "seconds"))]]

# The faster of the covariance and naive updates, wherever the former stands a chance.
by_glmnet <- function(fit, ...) {
  glmnet::glmnet.control(fdev = 0, devmax = 1)
  force(fit)
  y <- a$y
  if (o$family == "cox") colnames(y) <- c("time", "status")
  modes <- if (o$family == "gaussian" && ncol(X) <= 2500) c("naive", "covariance") else "naive"
  fastest(lapply(modes, function(mode) timed(function()
    fit(X, y, family = o$family, alpha = o$l1_ratio, lambda = a$lams, type.gaussian = mode, ...))))
}

by_quantreg <- function(method) {
  A <- cbind(X, 1)
  fit <- quantreg::rq.fit
  run <- timed(function() fit(A, a$y, tau = o$tau, method = method))
  c(run$seconds, run$answer$coefficients)
}

jobs <- list(
  path = function() {
    run <- by_glmnet(glmnet::glmnet)
    beta <- if (is.list(run$answer$beta)) do.call(rbind, run$answer$beta) else run$answer$beta
    a0 <- if (is.null(run$answer$a0)) 0 else run$answer$a0
    c(run$seconds, rbind(as.matrix(beta), a0))
  },
  fn = function() by_quantreg("fn"),
  pfn = function() by_quantreg("pfn"),
  cv = function() {
    run <- by_glmnet(glmnet::cv.glmnet, foldid = a$folds + 1)
    c(run$seconds, run$answer$cvm)
  })
writeBin(as.double(jobs[[commandArgs(TRUE)]]()), "answer")
