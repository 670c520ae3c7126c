"""`auto`, the learner with nothing to tune, and its members."""
