"""Peers that run in another process, R or a Python of their own, and keep their own time.

Arrays travel as raw float64 files in Fortran order, with their shapes in a JSON file.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Timed

HERE = Path(__file__).parent


def _run(command: list[str], arrays: dict[str, Any], options: dict[str, Any]) -> Timed:
    arrays = dict(arrays)
    if sparse.issparse(arrays["X"]):
        X = arrays.pop("X").tocsc()
        arrays |= {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
    with TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.asarray(array, float).T.tofile(Path(folder, name))
        shapes = {name: np.shape(array) for name, array in arrays.items()}
        Path(folder, "job").write_text(json.dumps({"shapes": shapes, "options": options}))
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        numbers = np.fromfile(Path(folder, "answer"))
    return Timed(numbers[0], numbers[1:])


@cache
def _has_r(package: str) -> bool:
    command = ["Rscript", "-e", f"library({package}); library(jsonlite)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def r(package: str, job: str, arrays: dict[str, Any], **options: Any) -> Callable[[], Timed] | None:
    command = ["Rscript", str(HERE / "peers.R"), job]
    return (lambda: _run(command, arrays, options)) if _has_r(package) else None


def adelie(arrays: dict[str, Any], **options: Any) -> Callable[[], Timed] | None:
    """adelie needs an older NumPy, so ADELIE_PYTHON names an interpreter that has it."""
    python = os.environ.get("ADELIE_PYTHON")
    return (
        (lambda: _run([python, str(HERE / "adelie_peer.py")], arrays, options)) if python else None
    )
