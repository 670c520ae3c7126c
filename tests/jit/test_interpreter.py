import math
import os
import subprocess
import sys
import threading
from typing import Any, NamedTuple

import numpy as np
import pytest

import olframe
from olframe import checks, jit
from olframe.cli import main
from olframe.jit.interpreter import at_most
from tests.jit.learners import ENV, LINE, PAGE, STEP, fast


def play(spec, *more, **variables):
    command = "play", "--learner", spec, "--env", ENV, "--rounds", "3", "--meter", "loss", *more
    environment = os.environ | variables
    options = {"capture_output": True, "text": True, "input": "p self.step\nc\nc\nc\n"}
    done = subprocess.run([sys.executable, "-m", "olframe", *command], env=environment, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_manual_s_mistake_gets_the_manual_s_message(tmp_path, capsys):
    shown = PAGE[PAGE.index("olframe: cannot compile") :].split("```")[0].splitlines()
    assert main(["play", "--learner", fast(tmp_path, shown[1].strip()), "--env", ENV]) == 2
    assert capsys.readouterr().err.replace(f"{tmp_path}/", "").splitlines()[:2] == shown[:2]


def test_a_misspelt_field_is_named_in_three_lines(tmp_path, capsys):
    assert main(["play", "--learner", fast(tmp_path, "row.add_to(self.totl, 1.0)"), "--env", ENV])
    first, _, last = capsys.readouterr().err.splitlines()
    assert f"line {LINE}" in first
    assert last == "Unknown attribute 'totl' of State"


def test_print_shows_numbers_and_arrays_without_being_asked(tmp_path, capsys):
    spec = fast(tmp_path, f"print(slope, self.total[:2]); {STEP}")
    run = olframe.play(spec, ENV, rounds=3, meters=[])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3
    assert lines[0].endswith(" [0. 0.]")
    assert "State.update calls print" in run.announcements[0][2]


def test_numba_s_switch_runs_interpreted(tmp_path):
    spec = fast(tmp_path, f"import sys; sys.stdout.write(f'{{type(slope)}}'); {STEP}")
    assert play(spec, NUMBA_DISABLE_JIT="1").count("float64") == 3


def test_pdb_stops_in_the_learner_s_source(tmp_path):
    screen = play(fast(tmp_path, f"breakpoint()\n        {STEP}") + ":step=0.25")
    assert f"fast.py({LINE + 1})update()" in screen
    assert "0.25)" in screen


@pytest.mark.parametrize(
    "write",
    ["self.total[len(self.total)] = 0.0", "olframe.assign(self.total[1:], self.theta, 1.0)"],
)
def test_check_fails_a_write_past_an_array_by_its_line(write, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    assert main(["check", fast(tmp_path, write)]) == 1
    out = capsys.readouterr().out
    assert f"IndexError at {tmp_path}/fast.py:{LINE}: index" in out
    assert write in out


@olframe.compiled
class Edges(NamedTuple):
    out: Any
    zero: float
    seen: Any

    def compute(self):
        out, zero, empty = self.out, self.zero, 0.0
        out[0], out[1], out[2] = 1 / zero, empty / empty, math.log(zero)
        out[3], out[4], out[5] = math.sqrt(zero - 1), math.exp(1e3), (zero + 1e200) ** 2
        out[6], out[7] = 1 / math.sqrt(zero), 1 / float(len(out) - 9)
        self.seen.mean += 2.0
        out[8] = self.seen.mean


@olframe.kernel
def enter(state, first, second):
    state.compute()


def test_arithmetic_is_the_same_in_both_modes():
    for debug in (False, True):
        with jit.interpreted(debug):
            bound = jit.bind(enter, Edges(out := np.zeros(9), 0.0, olframe.scalars(mean=1.0)))
        bound(0, 0)
        inf, nan = np.inf, np.nan
        np.testing.assert_array_equal(out, [inf, nan, -inf, nan, inf, inf, inf, inf, 3.0])


def test_an_allowance_ends_interpreted_work_early():
    with jit.interpreted(), at_most(100):
        olframe.play("ogd", ENV, rounds=1000, meters=[])
        pytest.fail("it played every round")
    with jit.interpreted():
        assert olframe.play("ogd", ENV, rounds=100, meters=[]).rounds == 100


def test_the_mode_belongs_to_one_thread():
    seen = []
    with jit.interpreted(), jit.interpreted(False):
        (thread := threading.Thread(target=lambda: seen.append(jit.interpreting()))).start()
        thread.join()
        seen.append(jit.interpreting())
    assert [*seen, jit.interpreting()] == [False, True, False]


@pytest.mark.parametrize("name", ["adagrad", "ml-poly", "freerex", "auto"])
def test_a_learner_gives_the_compiled_numbers(name):
    compiled = olframe.play(name, ENV, rounds=200, meters=[])
    with jit.interpreted():
        interpreted = olframe.play(name, ENV, rounds=200, meters=[])
    assert interpreted.iterate == pytest.approx(compiled.iterate, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("name", ["boa", "pinball"])
def test_conformance_interpreted(name):
    outcomes = [case.outcome() for case in checks.cases(name, kinds=1, modes=["interpreted"])]
    assert [reason for status, reason in outcomes if status == "failed"] == []
    assert sum(status == "passed" for status, _ in outcomes) > 5


def test_conformance_on_numba_s_public_api():
    script = """
import sys
from olframe import checks
cases = checks.cases("averaged", "pinball", kinds=1, modes=["compiled"])
statuses = {case.outcome().status for case in cases} - {"skipped"}
print(statuses, "olframe.jit.shortcuts" in sys.modules)
"""
    environment = os.environ | {"OLFRAME_NUMBA_API": "public"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.stdout.strip() == b"{'passed'} False", done.stderr


def test_a_row_made_in_python_is_the_one_that_compiled_code_makes():
    row = olframe.full_row(np.array([0.0, 2.0]))
    assert len(row.awake) == 0
    assert [row.presence(0), row.presence(1)] == [1, 1]


@olframe.kernel
def _calls_then_fails(parts, first, second):
    routine, numbers = parts
    return numbers[1 + int(math.isnan(routine.call(0, 0.0, 0.0)))]


def test_a_callback_s_failure_is_raised_by_its_own_run_and_by_no_later_one():
    with jit.interpreted():
        run = jit.bind(_calls_then_fails, (jit.callback(lambda *_: 1 / 0), np.zeros(2)))
    with pytest.raises(ZeroDivisionError):
        run(0, 0)
    assert not jit.failures
