"""Learners that see only a few features a round."""
