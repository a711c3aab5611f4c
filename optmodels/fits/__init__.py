"""What `solve` returns: a certified answer that predicts, and holds no training matrix."""
