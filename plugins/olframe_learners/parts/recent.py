"""An average that forgets more slowly as the rounds go by."""

import olframe
from olframe_learners.parts import constants as c


@olframe.kernel
def recent(average: float, value: float, rounds: float) -> float:
    """One step of an average that remembers about the last tenth of the rounds."""
    share = 1 / min(rounds, c.RECENT_ROUNDS + rounds * c.RECENT_SHARE)
    return (1 - share) * average + share * value
