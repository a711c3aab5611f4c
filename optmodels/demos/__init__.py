"""Teaching demos, which `python -m optmodels` runs. They need the `demos` extra."""
