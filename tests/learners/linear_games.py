"""Learners played on gradients that are fixed in advance."""

import numpy as np

import olframe


def plays(learner, gradients, domain=None):
    """The point played at each round."""
    ones, linear = np.ones(gradients.shape[0]), olframe.Linear()
    options = {"intercept": False, "domain": domain, "keep_weights": True}
    return olframe.learn(gradients, ones, learner, linear, **options).weights


def expert_weights(learner, losses):
    """The weights at each round, for experts with these losses."""
    ones = np.ones(len(losses))
    return olframe.aggregate(losses, ones, learner, olframe.Linear(), keep_weights=True).weights
