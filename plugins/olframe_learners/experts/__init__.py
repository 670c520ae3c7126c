"""Rules that weigh experts. Each plays on the simplex, or on the corners of an ℓ1 ball."""
