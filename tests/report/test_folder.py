import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import olframe
from olframe import InputError, report
from olframe.cli import main
from olframe.report import canvas, tidy

AWKWARD = ["=1+1", "<b>&", "$x_$", "_hidden", "[red]\x1b", 'a,"b"\nc', "NA", "温度"]


def texts(svg):
    return {"".join(it.itertext()) for it in ElementTree.parse(svg).iterfind(".//{*}text")}


def record(learner="a", env="e", seed=0, scale=1.0):
    rounds = np.array([1, 10, 100])
    curves = {"round": rounds, "regret": scale * np.array([np.nan, 1 / 3, 5])}
    final = {"regret": 5 * scale}
    return report.Record(
        learner=learner, env=env, seed=seed, rounds=100, curves=curves, final=final
    )


def test_play_writes_its_curves_in_full_with_a_bound_and_an_offline_page(tmp_path):
    spec = {"learner": "ogd", "env": "random-signs:dim=3", "rounds": 300}
    flags = [f"--{key}={value}" for key, value in spec.items()]
    assert main(["play", *flags, "--meter=regret", f"--out={tmp_path}"]) == 0
    with open(tmp_path / "curves.csv") as file:
        regret = [float(row["value"]) for row in csv.DictReader(file) if row["series"] == "regret"]
    run = olframe.play(**spec, meters=["regret"])
    assert regret == run.curves["regret"].tolist()
    ends = [row.value for row in tidy.read(tmp_path, tidy.PathRow) if row.round == 300]
    assert sorted(ends) == sorted(run.iterate)
    assert "ogd: bound" in texts(tmp_path / "figures/regret.svg")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    links = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]*)"', page))
    assert links == {f"figures/{it.name}" for it in (tmp_path / "figures").glob("[a-z]*")}
    assert (tmp_path / "figures/regret.pdf").read_bytes().startswith(b"%PDF")


def test_labels_are_set_later_and_kept_and_nothing_else_changes(tmp_path, capsys):
    page = report.write(tmp_path, [record("ogd:step=1")])
    first = page.read_bytes()
    assert main(["report", str(tmp_path)]) == 0
    assert page.read_bytes() == first
    assert main(["report", str(tmp_path), "--label=ogd:step=1=η=$1$", "--label=regret=R"]) == 0
    report.write(tmp_path, [record("ogd:step=1")])
    assert {"η=$1$", "R", "slope of √t"} <= texts(tmp_path / "figures/regret.svg")
    assert main(["report", str(tmp_path), "--math", "--label=regret=$x_$"]) == 2
    assert main(["report", str(tmp_path), "--label=ogd=mine"]) == 2
    assert "'ogd:step=1'" in capsys.readouterr().err
    assert main(["report", str(tmp_path), "--math"]) == 0
    assert "η=$1$" not in texts(tmp_path / "figures/regret.svg")


def test_a_swept_parameter_gets_a_figure_and_old_figures_go(tmp_path):
    runs = [record(env=f"e:dim={d}", seed=s, scale=d + s) for d in (4, 64) for s in (0, 1)]
    report.write(tmp_path, runs)
    assert {"dim", "4", "64"} <= texts(tmp_path / "figures/regret-by-dim.svg")
    (tmp_path / "figures/mine.svg").touch()
    report.write(tmp_path, runs[:1])
    assert {it.stem for it in (tmp_path / "figures").glob("*.svg")} == {"regret", "mine"}


def test_users_text_stays_text_among_many_experts(tmp_path):
    names = [*AWKWARD, *map(str, range(16))]
    x = np.random.default_rng(0).normal(size=(12, len(names)))
    weights = np.tile(np.linspace(1, -0.2, len(names)), (12, 1))
    forecasts = report.ForecastRecorder(names, olframe.resolve("losses", "square"))
    forecasts.add(olframe.Batch(x, x[:, 0]), (weights * x).sum(axis=1), weights)
    page = report.write(tmp_path, [record("<b>", "<b>")], [forecasts]).read_text()
    assert "<b>" not in page
    assert "\x1b" not in page
    assert {*AWKWARD[:4], "NA", "温度", "16 others"} <= texts(tmp_path / "figures/weights.svg")
    assert [row.name for row in tidy.read(tmp_path, tidy.ForecasterLoss)][: len(names)] == names
    assert ",'=1+1," in (tmp_path / "mean_losses.csv").read_text()


def test_a_pdf_takes_a_letter_that_its_font_lacks_from_another():
    def fonts(name):
        pdf = canvas.export(canvas.Drawing("", "", lambda axes: axes.set_yticks([0], [name])))[1]
        return set(re.findall(rb"/BaseFont /(?:\w+\+)?(\w+)", pdf))

    assert fonts("no") == {b"DejaVuSans"}
    # matplotlib brings a font that has this one.
    (other,) = fonts("の") - {b"DejaVuSans"}
    assert not other.startswith(b"LastResort")


def test_a_report_overwrites_no_file_of_the_users(tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    assert main(["play", "--learner=ogd", "--env=median", f"--out={tmp_path}"]) == 2
    assert (tmp_path / "runs.csv").read_text() == "mine"
    with pytest.raises(InputError, match="would overwrite"):
        report.claim(tmp_path / "new", others=[tmp_path / "new/curves.csv"])
    with pytest.raises(InputError, match="holds no report"):
        report.remake(tmp_path)


def test_a_run_draws_on_the_users_axes():
    run, axes = olframe.play("ogd", "median", rounds=100, meters=[]), Figure().subplots()
    assert run.plot(ax=axes, label="mine", color="red") is axes
    (line,) = axes.lines
    assert (line.get_label(), line.get_color()) == ("mine", "red")
    np.testing.assert_array_equal(line.get_ydata(), run.curves["loss"])
    with pytest.raises(InputError, match="only loss"):
        run.plot("regret", ax=axes)
