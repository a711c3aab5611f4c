"""Times one adelie path on the arrays in the working directory; see external.py."""

import json
import time
from pathlib import Path

import adelie
import numpy as np
from scipy import sparse

job = json.loads(Path("job").read_text())
a = {name: np.fromfile(name).reshape(shape, order="F") for name, shape in job["shapes"].items()}
family, y = job["options"]["family"], a["y"]
if "X" in a:
    X = a["X"]
    means, scales = X.mean(axis=0), X.std(axis=0)
else:
    X = sparse.csc_matrix((a["data"], a["indices"], a["indptr"]), a["shape"].astype(int))
    means = np.ravel(X.mean(axis=0))
    scales = np.sqrt(np.ravel(X.power(2).mean(axis=0)) - means**2)
# adelie is handed standardised columns, which is work that the others do within their time.
scales[scales == 0] = 1
X = np.asfortranarray((X - means) / scales) if "X" in a else X.multiply(1 / scales).tocsc()
means = means * ("X" in a)
if family == "multinomial":
    y = np.eye(int(y.max()) + 1)[y.astype(int)]
y = np.ascontiguousarray(y)
glm = {
    "cox": lambda: adelie.glm.cox(
        np.zeros(len(y)), y[:, 0].copy(), y[:, 1].copy(), tie_method="breslow"
    ),
    "mgaussian": lambda: adelie.glm.multigaussian(y),
}.get(family, lambda: getattr(adelie.glm, family)(y))
# Its losses for K responses are divided by K, and its groups are weighted by √K.
K = y.shape[1] if family in ("multinomial", "mgaussian") else 1
options = {
    "lmda_path": a["lams"] / K,
    "alpha": job["options"]["l1_ratio"],
    "intercept": family != "cox",
}
if K > 1:
    options["penalty"] = np.ones(X.shape[1])

best = np.inf
for threads in (1, 2):
    times = []
    while sum(times) < 0.3:
        start = time.perf_counter()
        matrix = adelie.matrix.dense if "X" in a else adelie.matrix.sparse
        state = adelie.grpnet(
            matrix(X, n_threads=threads),
            glm(),
            n_threads=threads,
            early_exit=False,
            progress_bar=False,
            **options,
        )
        times.append(time.perf_counter() - start)
    best = min(best, np.median(times))
B = state.betas.toarray().reshape(-1, X.shape[1], K).transpose(0, 2, 1) / scales
intercepts = state.intercepts.reshape(-1, K) - B @ means
np.r_[best, np.c_[B.reshape(len(B), -1), intercepts].ravel()].tofile("answer")
