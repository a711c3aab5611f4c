"""Products, Gram matrices and factorisations of a dense or sparse matrix, centred implicitly."""
