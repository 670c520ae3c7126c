import json
import shutil
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from scipy import stats

import olframe
from olframe import InputError
from olframe.cli import main
from olframe.sweep.grids import expand
from olframe.sweep.provenance import Provenance

FILE = Path(__file__).with_name("learners.py")
ENV = "sparse-iid:dim=6"


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr("olframe.report.folder.remake", lambda folder: None)


def compare(learners, envs=ENV, **options):
    return olframe.compare(learners, envs, **{"seeds": 2, "rounds": 60, "jobs": 1} | options)


def test_runs_are_those_of_play_and_intervals_those_of_scipy():
    result = compare(["ogd:step=5", "ogd:step=0.1"], seeds=4, rank="loss")
    good, bad = (
        [olframe.play(spec, ENV, rounds=60, seed=seed).final["loss"] for seed in range(4)]
        for spec in ("ogd:step=0.1", "ogd:step=5")
    )
    first, second = result.summary
    assert (first.learner, first.rank, first.difference) == ("ogd:step=0.1", 1, None)
    assert [run.final["loss"] for run in first.runs] == good
    assert first.final["loss"][1:] == pytest.approx(
        stats.ttest_1samp(good, 0).confidence_interval()
    )
    assert second.difference[1:] == pytest.approx(stats.ttest_rel(bad, good).confidence_interval())


def test_a_grid_is_won_on_the_tuning_seeds_even_by_a_point_that_then_loses():
    class Reversing(olframe.Environment):
        """Large steps pay on the tuning seeds alone."""

        def open(self, seed):
            signs = np.ones((60, 1)) if seed > 100 else (-1.0) ** np.arange(60)[:, None]
            return olframe.World(
                olframe.Game(dim=1, domain=olframe.Box(-1, 1)), [olframe.Batch(signs)]
            )

    winner, other = compare("ogd:step=0.01,step=1", Reversing(), meters=[]).summary
    assert (winner.learner, winner.rank, other.rank) == ("ogd:step=1", 1, None)
    assert winner.score > other.score
    assert [run.seed for run in winner.runs] == [0, 1]
    assert winner.note == "best of 2 on 3 other seeds"


def test_grids_multiply_and_each_environment_has_a_board():
    result = compare(
        "ogd:step=1,schedule=sqrt,step=2,schedule=constant", f"{ENV},dim=9", seeds=1, tuning_seeds=1
    )
    assert list(result.boards) == [ENV, "sparse-iid:dim=9"]
    assert {it.learner for it in result.summary} == {
        f"ogd:step={step},schedule={schedule}" for step in "12" for schedule in ("sqrt", "constant")
    }


def test_failures_are_reported_and_stop_nothing(capsys):
    learners = [f"{FILE}:{name}" for name in ("Raising", "Diverging", "Picky")]
    command = [
        "compare",
        "--learner",
        *learners,
        "ogd",
        "--env",
        ENV,
        "--rounds",
        "30",
        "--jobs",
        "1",
    ]
    assert main([*command, "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert {run["learner"] for run in document["runs"]} == {"ogd"}
    notes = {it["status"]: it["note"] for it in document["summary"]}
    assert "ZeroDivisionError: [red]oops (learners.py, line" in notes["crashed"]
    assert notes["diverged"] == "on 5 of 5 seeds, first on 0: in round 2"
    assert notes["skipped"].startswith("it needs the domain Box")
    assert main(command) == 0
    assert "[red]oops" in capsys.readouterr().out


def test_an_interrupted_sweep_resumes_with_the_same_numbers(tmp_path):
    def interrupt(comparison):
        if len(comparison.records) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare("ogd", seeds=5, out=tmp_path, watch=interrupt)
    next((tmp_path / "store").iterdir()).write_text('{"run": ')
    resumed = compare("ogd", seeds=5, out=tmp_path)
    assert resumed.resumed == 2
    assert resumed.as_json()["runs"] == compare("ogd", seeds=5).as_json()["runs"]
    assert compare("ogd", seeds=5, out=tmp_path, rounds=61).resumed == 0


def test_only_an_edited_learner_is_played_again(tmp_path):
    mine = Path(shutil.copy(FILE, tmp_path))
    learners = [f"{mine}:Descent", "ogd"]
    before = compare(learners, out=tmp_path / "out")
    assert compare(learners, out=tmp_path / "out").resumed == 4
    mine.write_text(mine.read_text().replace("self.step * gradient", "0 * gradient"))
    after = compare(learners, out=tmp_path / "out")
    assert after.resumed == 2
    assert after.runs[0].final["loss"] != before.runs[0].final["loss"]


@pytest.mark.parametrize(
    "statement", ["import my_steps", "from my_steps import STEP", "def later(): import my_steps"]
)
def test_an_edit_of_a_module_that_the_learner_imports_is_noticed(statement, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text(f"{FILE.read_text()}\n{statement}")
    digests = []
    for step in (1, 1, 2):
        (tmp_path / "my_steps.py").write_text(f"STEP = {step}")
        learner = olframe.resolve("learners", f"{tmp_path}/mine.py:Descent")
        digests.append(Provenance.of(learner).digest)
        del sys.modules[type(learner).__module__]
        sys.modules.pop("my_steps", None)
    assert digests[0] == digests[1] != digests[2]


def test_an_edited_table_is_played_again_and_a_grid_on_it_owns_up_to_hindsight(tmp_path):
    table = tmp_path / "data.csv"
    options = {"envs": f"table:path={table},target=y", "rounds": None, "out": tmp_path / "out"}
    table.write_text("y,a\n1,1\n2,2\n3,3\n")
    first = compare("ogd:step=0.1,step=0.5", **options)
    assert "hindsight" in first.summary[0].note
    assert compare("ogd:step=0.1,step=0.5", **options).resumed == first.planned
    table.write_text("y,a\n1,1\n2,2\n30,3\n")
    assert compare("ogd:step=0.1,step=0.5", **options).resumed == 0


def test_a_toml_file_gives_priors_labels_and_grids(tmp_path, capsys):
    (tmp_path / "sweep.toml").write_text("""
        seeds = 9
        rounds = 40
        envs = [{ spec = "iid-experts", dim = 3 }]
        learners = [
            { spec = "boa", label = "pair", prior = [8, 1, 1] },
            { spec = "boa", label = "lean", grid = { prior = [[8, 1, 1], [1, 1, 8]] } },
        ]
    """)
    assert main(["compare", str(tmp_path / "sweep.toml"), "--seeds=1", "--jobs=1", "--json"]) == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [run["learner"][:4] for run in runs] == ["pair", "lean", "lean"]
    assert len({run["learner"] for run in runs}) == 3
    boa = type(olframe.resolve("learners", "boa"))
    alone = olframe.play(boa(prior=[8, 1, 1]), "iid-experts:dim=3", rounds=40).final["loss"]
    assert [run["final"]["loss"] == pytest.approx(alone) for run in runs] == [True, True, False]


def test_a_table_gives_a_learner_its_members():
    entry = {"spec": "mix", "members": ["ogd:step=2", {"spec": "boa", "prior": [3, 1]}]}
    ((point,),) = expand("learners", entry).values()
    assert (point.plugin.members[0].step, point.plugin.members[1].prior) == (2, (3, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": []}, "no learners"),
        ({"learners": "ogd:stp=1,stp=2"}, "no parameter 'stp'"),
        ({"learners": {"spec": "ogd:step=1", "step": 2}}, "two places"),
        ({"learners": {"spec": "ogd", "grid": [1, 2]}}, "should read like"),
        ({"learners": {"step": 2}}, "needs a spec"),
        ({"envs": "table:path=absent.csv,target=y"}, "absent.csv"),
        ({"seeds": "many"}, "whole number"),
        ({"seeds": 10**9}, "the limit is"),
        ({"tuning_seeds": 2}, "no learner has one"),
        ({"rank": "regert"}, "no series 'regert'"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "no number of jobs"),
    ],
)
def test_a_wrong_sweep_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(**{"learners": "ogd"} | options)


@attrs.frozen
class Holder(olframe.Environment):
    part: object


def test_a_plugin_s_domain_is_recognised_and_its_function_never_is():
    parts = olframe.L2Ball(1.0), olframe.L2Ball(1.0), olframe.L2Ball(2.0), compare, compare
    digests = [Provenance.of(Holder(part)).parameters for part in parts]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4
