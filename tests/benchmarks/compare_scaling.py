"""How much faster a sweep is on two processes than on one. It needs two idle cores.

    python tests/benchmarks/compare_scaling.py [ROUNDS]

It times the whole command, start-up included, and fails below 1.7 times or if a number differs.
"""

import json
import subprocess
import sys
import time

TARGET, REPEATS = 1.7, 2
SWEEP = "compare --learner saboa boa ogd adagrad --env sparse-iid:dim=200 --seeds 8 --json"


def timed(jobs, rounds):
    command = [sys.executable, "-m", "olframe", *SWEEP.split(), f"--jobs={jobs}"]
    began = time.perf_counter()
    done = subprocess.run([*command, f"--rounds={rounds}"], stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - began, json.loads(done.stdout)["runs"]


def main(rounds=200_000):
    timed(1, 3000)  # Compiles.
    seconds, results = {1: [], 2: []}, []
    for jobs in [1, 2] * REPEATS:
        elapsed, runs = timed(jobs, rounds)
        print(f"--jobs {jobs}: {len(runs)} runs in {elapsed:.1f} s", flush=True)
        seconds[jobs].append(elapsed)
        results.append(runs)
    ratio, same = min(seconds[1]) / min(seconds[2]), all(it == results[0] for it in results)
    print(f"two processes are {ratio:.2f} times as fast as one; identical numbers: {same}")
    return 0 if same and ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
