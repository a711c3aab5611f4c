"""Models: validated data, an objective and its certificate. No model knows an algorithm."""
