"""What `aggregate`, `learn` and `predict` do with a file, from one day to the next."""
