"""`python -m optmodels` runs the demos."""

import io
import sys
from importlib.util import find_spec

# The modules of the `demos` extra that the page needs.
NEEDED = ("sklearn", "matplotlib", "pandas", "latex2mathml", "vega_datasets")

if __name__ == "__main__":
    if missing := [name for name in NEEDED if find_spec(name) is None]:
        sys.exit(
            f"The demos need {', '.join(missing)}. Install the demos extra: "
            'in a clone, pip install ".[demos]"'
        )
    from optmodels.demos.cli import main

    if isinstance(sys.stdout, io.TextIOWrapper):  # not every encoding has λ
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main())
