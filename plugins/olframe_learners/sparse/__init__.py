"""Learners whose iterates are sparse, or whose regret depends on the sparsity of the best point."""
