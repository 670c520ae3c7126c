import subprocess
import sys
from pathlib import Path

import pytest

import olframe

FILE = Path(__file__).with_name("learners.py")
ENV = "sparse-iid:dim=6"


def sweep(folder, kill=False, **where):
    """With `kill`, a worker dies in the fourth of one learner's six runs."""
    for fuse in ("1", "2", "3", "last") * kill:
        (folder / f"fuse-{fuse}").touch()
    learners = [f"{FILE}:Doomed:folder={folder}", "ogd"]
    result = olframe.compare(learners, ENV, seeds=6, rounds=200, **where)
    assert not list(folder.iterdir())
    document = result.as_json()
    for standing in document["summary"]:
        standing["final"].pop("cpu_seconds")
    return document


def test_two_processes_give_the_serial_numbers_though_one_is_killed(tmp_path):
    serial = sweep(tmp_path, jobs=1)
    assert len(serial["runs"]) == 12
    assert sweep(tmp_path, kill=True, jobs=2) == serial


def test_a_cluster_gives_the_serial_numbers_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    serial = sweep(tmp_path, jobs=1)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:  # fmt: skip
        first = {worker.pid for worker in cluster.workers.values()}
        assert sweep(tmp_path, scheduler=cluster.scheduler_address) == serial
        assert sweep(tmp_path, kill=True, scheduler=cluster.scheduler_address) == serial
        assert len(first & {worker.pid for worker in cluster.workers.values()}) == 1


def test_a_learner_that_kills_its_process_is_blamed_alone():
    result = olframe.compare(
        [f"{FILE}:Fatal", f"{FILE}:Descent"], ENV, seeds=1, rounds=50, meters=[], jobs=2
    )
    assert [(it.status, it.rank) for it in result.summary] == [("played", 1), ("crashed", None)]
    assert "its process died" in result.summary[1].note


def test_a_compiled_learner_defined_in_a_script_is_played_though_it_cannot_travel():
    script = """
import typing, numpy as np, olframe

@olframe.kernel
def half(value):
    return value / 2

@olframe.compiled
class State(typing.NamedTuple):
    theta: np.ndarray
    def predict(self, row, note):
        return row.dot(self.theta)
    def update(self, row, feedback):
        row.add_to(self.theta, -half(0.02) * feedback.slope())
        return False
    def iterate(self, out):
        olframe.assign(out, self.theta, 1.0)

class Mine(olframe.Learner):
    def initial_state(self, game):
        return State(np.zeros(game.dim))

result = olframe.compare(Mine(), "median", seeds=1, rounds=50, meters=[], jobs=2)
print(result.records[0].status, result.records[0].reason)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "played", done.stderr
