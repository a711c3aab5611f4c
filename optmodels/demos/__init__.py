"""Demonstrations on real data that ships with scikit-learn."""
