import pickle
import subprocess
import sys

import numpy as np

import olframe
from tests.plain import SignDescent


def test_a_run_has_its_iterate_in_another_process():
    x, y = np.split(np.random.default_rng(0).normal(size=(50, 4)), [3], axis=1)
    runs = [
        olframe.learn(x, y[:, 0], "ogd", "pinball:tau=0.8"),
        olframe.play(SignDescent(), "sparse-iid:dim=3", rounds=50, meters=[]),
    ]
    script = (
        "import pickle, sys; runs = pickle.load(sys.stdin.buffer);"
        "pickle.dump([run.iterate for run in runs], sys.stdout.buffer)"
    )
    answer = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(runs))
    for run, iterate in zip(runs, pickle.loads(answer), strict=True):
        assert iterate.any()
        np.testing.assert_array_equal(iterate, run.iterate)
