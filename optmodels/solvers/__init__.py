"""Algorithms. A solver yields ever more careful answers until `solve` has certified one."""
