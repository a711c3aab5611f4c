"""`python -m optmodels` runs the demo."""

import sys
from importlib.util import find_spec

from optmodels.demos.main_job import main

if __name__ == "__main__":
    if find_spec("sklearn") is None:
        sys.exit("The demo's data ships with scikit-learn: pip install scikit-learn")
    sys.exit(main())
