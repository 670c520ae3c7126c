"""Curves and products that are found from the rows already learned."""
