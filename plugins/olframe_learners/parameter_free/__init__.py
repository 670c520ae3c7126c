"""Learners with no step size, whose regret adapts to the norm of any comparator."""
