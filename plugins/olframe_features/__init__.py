"""The built-in features: terms that are made from a row's columns."""
