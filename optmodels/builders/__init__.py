"""Each model as a CVXPY problem, and the way back from its solution."""
