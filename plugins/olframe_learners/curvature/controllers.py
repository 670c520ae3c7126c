"""MetaGrad's controller: which learning rates η are active, and the weight p of each."""

import math
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array

SLOTS = 32
"""At most 1 + log₂(t + 1) rates are active after t rounds. Any beyond these are not started."""

LARGEST, TOTAL, RATIOS, REFERENCE = range(4)


@olframe.compiled
class Controllers(NamedTuple):
    """Controller c has row c of each array. A slot whose rate is 0 is empty.

    `ranges[c]` holds the paper's B, S and N, and the value of B at the last reset.
    """

    rates: Array
    masses: Array
    ranges: Array

    def tilt(self, c: int, out: Array) -> bool:
        """Write weights ∝ p·η, and return whether any rate is active."""
        for k in range(len(out)):
            out[k] = self.masses[c, k] * self.rates[c, k]
        whole = olframe.total(out)
        olframe.rescale(out, 1 / whole if whole > 0 else 0.0)
        return whole > 0

    def learn(self, c: int, regrets: Array, span: float) -> None:
        """Take in each slot's regret r, and b, the most that one could be."""
        rates, masses, ranges = self.rates[c], self.masses[c], self.ranges[c]
        largest, before = max(ranges[LARGEST], span), olframe.total(masses)
        clipped = ranges[LARGEST] / largest
        for k in range(len(regrets)):
            gain = min(max(rates[k] * regrets[k] * clipped, -0.5), 0.5)
            # The floor keeps a rate that is far behind usable, should those ahead of it retire.
            floor = 1e-100 if rates[k] > 0 else 0.0
            masses[k] = max(masses[k] * olframe.exp(gain - gain * gain), floor)
        olframe.rescale(masses, before / olframe.total(masses) if before > 0 else 0.0)
        ranges[TOTAL] += min(span, ranges[LARGEST])
        ranges[RATIOS] += span / largest
        ranges[LARGEST] = largest
        reset = largest > ranges[RATIOS] * ranges[REFERENCE]
        ranges[REFERENCE] = largest if reset else ranges[REFERENCE]
        for k in range(len(regrets)):
            rates[k] = rates[k] if rates[k] <= 0.5 / largest else 0.0
            masses[k] = 0.0 if rates[k] == 0 else 1.0 if reset else masses[k]

    def admit(self, c: int) -> int:
        """Start one missing power of 2 from 1/(2(S + B)) to 1/(2B). Return its slot, or −1."""
        rates, ranges = self.rates[c], self.ranges[c]
        lowest = math.inf
        for k in range(len(rates)):
            lowest = min(lowest, rates[k] if rates[k] > 0 else math.inf)
        rate = lowest / 2 if lowest < math.inf else _power_of_two_below(0.5 / ranges[LARGEST])
        if rate >= 0.5 / (ranges[TOTAL] + ranges[LARGEST]) > 0:
            for k in range(len(rates)):
                if rates[k] == 0:
                    rates[k], self.masses[c, k] = rate, 1.0
                    return k
        return -1


def controllers(count: int) -> Controllers:
    return Controllers(np.zeros((count, SLOTS)), np.zeros((count, SLOTS)), np.zeros((count, 4)))


@olframe.kernel
def _power_of_two_below(value: float) -> float:
    return np.int64(np.float64(value).view(np.int64) >> 52 << 52).view(np.float64)
