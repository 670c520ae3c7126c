"""Gradient descent and its diagonal relatives."""
