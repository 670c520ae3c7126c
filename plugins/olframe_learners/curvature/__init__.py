"""Learners that gain from curved losses."""
