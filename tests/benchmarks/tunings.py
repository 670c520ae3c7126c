"""What the default tunings gain: the table in docs/tunings.md.

python -m tests.benchmarks.tunings
"""

import numpy as np

import olframe

CONTESTS = [
    ("sparse-iid", 18, "excess-risk", 5, ["boa", "saboa", "saboa:tuning=paper"]),
    ("sparse-iid:norm=0.5", 18, "excess-risk", 5, ["boa", "saboa", "saboa:tuning=paper"]),
    ("strongly-convex", 16, "regret", 1, ["boa", "boa-plus", "boa-plus:tuning=paper"]),
    (
        "median",
        20,
        "regret",
        5,
        ["freerex:tuning=paper", "freerex-momentum", "freerex-momentum:tuning=paper"],
    ),
]

print("| game | series | learner | at the end | over the first learner's | last doubling adds |")
print("| --- " * 6 + "|")
for env, doublings, meter, seeds, learners in CONTESTS:
    ends = []
    for learner in learners:
        runs = [
            olframe.play(learner, env, rounds=2**doublings, seed=s, meters=[meter])
            for s in range(seeds)
        ]
        # There are three checkpoints to a doubling.
        half, end = np.mean([run.curves[meter.replace("-", "_")][[-4, -1]] for run in runs], axis=0)
        ends.append(end)
        cells = f"`{env}`, 2^{doublings} rounds", meter, f"`{learner}`", f"{end:,.1f}"
        print("|", " | ".join(cells), f"| {end / ends[0]:.3g} | {end / half - 1:.1%} |", flush=True)
