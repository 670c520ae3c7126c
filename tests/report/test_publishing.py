from pathlib import Path

import attrs
import numpy as np
import pytest
from matplotlib.figure import Figure

import olframe
from olframe import InputError, report
from olframe.cli import main
from olframe.report import tidy
from olframe.report.names import short_names
from olframe.report.standings import leaderboards
from olframe.sweep.grids import expand
from tests.report.test_folder import record, texts

ENV = "sparse-iid:dim=6"
PLAIN = Path(__file__).parents[1] / "sweep/learners.py"


def grid(name, key, scores, more=""):
    return [
        attrs.evolve(
            record(f"{name}:{more}{key}={value}", seed=seed, scale=score + seed / 100),
            entry=name,
            tuning=seed == 9,
        )
        for value, score in scores.items()
        for seed in (0, 1, 9)
    ]


@pytest.mark.parametrize(
    ("kind", "spec", "values"),
    [
        ("learners", "ogd:step=0.01..100", [0.01, 0.1, 1, 10, 100]),
        ("learners", "ogd:step=1e-1..1/3,step=7", [0.1, 0.316, 1, 7]),
        ("environments", "sparse-iid:dim=10..100/4", [10, 22, 46, 100]),
    ],
)
def test_a_range_is_log_spaced(kind, spec, values):
    ((title, points),) = expand(kind, spec).items()
    key = spec.partition(":")[2].partition("=")[0]
    assert (title, [getattr(point.plugin, key) for point in points]) == (spec, values)


def test_a_fine_range_keeps_every_value():
    (points,) = expand("learners", "ogd:step=1..1.01/50").values()
    assert len({point.plugin.step for point in points}) == 50


@pytest.mark.parametrize("values", ["0..1", "2..1", "1..10/1", "1..10/99999", "1..1e999"])
def test_a_wrong_range_is_refused(values):
    with pytest.raises(InputError, match="the range step="):
        expand("learners", f"ogd:step={values}")


@pytest.mark.parametrize(
    ("scores", "edges"),
    [
        ({1: 1, 2: 2, 4: 3}, ["step"]),
        ({1: 3, 2: 2, 4: 1}, ["step"]),
        ({1: 3, 2: 1, 4: 2}, []),
        ({0: 1, 2: 2, 4: 3}, []),
    ],
)
def test_a_winner_at_its_grid_s_edge_is_known(scores, edges):
    assert leaderboards(grid("a", "step", scores, "radius=1,"))["e"][0].edges == edges


@pytest.mark.parametrize(("series", "steps"), [("regret", "12"), ("wealth", "41")])
def test_the_best_ranks_first_whether_that_is_the_least_or_the_most(series, steps):
    runs = [*grid("a", "step", {1: 1, 2: 2, 4: 4}), *grid("b", "step", {1: 3, 2: 2})]
    runs = [attrs.evolve(run, final={series: run.final["regret"]}) for run in runs]
    first, second, *_ = leaderboards(runs, series)["e"]
    assert (first.learner, second.learner) == (f"a:step={steps[0]}", f"b:step={steps[1]}")
    assert second.behind.mean == pytest.approx(5)
    assert second.difference.mean == pytest.approx(second.score - first.score)


@pytest.mark.usefixtures("blank_figures")
def test_the_edge_and_playing_outside_the_ball_are_marked_everywhere(tmp_path, capsys):
    learners = f"{PLAIN}:Roaming", "ogd:step=100..1000", f"{PLAIN}:Descent"
    options = "--seeds=1", "--rounds=300", "--jobs=1", "--meter=regret", f"--out={tmp_path}"
    assert main(["compare", "--learner", *learners, "--env", ENV, *options]) == 0
    for text in capsys.readouterr().out, (tmp_path / "report.html").read_text():
        assert "Roaming ‡" in text
        assert "Roaming: ‡ plays outside L1Ball" in text
        assert "ogd:step=100 †" in text
        assert (text.count("‡"), text.count("†")) == (2, 2)
    assert main(["report", str(tmp_path), "--latex"]) == 0
    assert r"Roaming $^\ddagger$ &" in capsys.readouterr().out


def test_a_report_without_the_later_columns_is_drawn_again(tmp_path):
    page = report.write(tmp_path, [record()]).read_text()
    lines = (tmp_path / "runs.csv").read_text().splitlines()
    assert lines[0].endswith(",outside")
    (tmp_path / "runs.csv").write_text("".join(it.rpartition(",")[0] + "\n" for it in lines))
    assert report.remake(tmp_path).read_text() == page


def test_short_names_keep_only_what_tells_learners_apart():
    specs = ["/a/b/mine.py:Mine:step=1", "ogd:step=1,radius=2", "ogd:step=3,radius=2", "My: way"]
    assert list(short_names(specs).values()) == ["Mine", "ogd:step=1", "ogd:step=3", "My: way"]
    twins = ["a.py:Mine", "b.py:Mine"]
    assert list(short_names(twins).values()) == twins


def test_every_learner_s_steps_share_one_figure(tmp_path):
    runs = grid("ogd", "step", {1: 3, 2: 1, 4: 2}) + grid("eg", "rate", {0.1: 2, 1: 4})
    report.write(tmp_path, [*runs, record("free:tuning=paper")])
    (figure,) = tmp_path.glob("figures/regret-by-*.svg")
    assert {"ogd", "eg", "free", "step or rate"} <= texts(figure)


@pytest.mark.parametrize(("checkpoints", "scale"), [(None, "log"), (5, "linear")])
def test_a_comparison_s_curves_differ_in_dash_and_marker(checkpoints, scale):
    settings = {"seeds": 2, "rounds": 100, "jobs": 1, "meters": ["regret"]}
    result = olframe.compare(
        ["ogd:step=0.5", f"{PLAIN}:Descent"], ENV, checkpoints=checkpoints, **settings
    )
    axes = result.plot(ax=Figure().subplots())
    assert {line.get_label() for line in axes.lines} == {"ogd", "Descent"}
    assert len({line.get_marker() for line in axes.lines}) == 2
    assert len({line.get_linestyle() for line in axes.lines}) == 2
    assert (axes.get_xscale(), axes.get_yscale()) == (scale, scale)
    if checkpoints:
        np.testing.assert_array_equal(axes.lines[0].get_xdata(), [20, 40, 60, 80, 100])


@pytest.mark.usefixtures("blank_figures")
def test_latex_keeps_text_as_text_and_typesets_only_labels_that_ask(tmp_path):
    runs = [record(r"[a]_&%\b$", scale=1e3), record("b", scale=2e-8)]
    report.write(tmp_path, runs)
    report.remake(tmp_path, {"b": r"50% $\eta_t$"}, math=True)
    lines = report.latex_tables(tmp_path).splitlines()
    assert lines[lines.index(r"\midrule") + 1 : lines.index(r"\bottomrule")] == [
        r"50\% $\eta_t$ & $1 \times 10^{-7}$ &  &  \\",
        r"{[}a]\_\&\%\textbackslash{}b\$ & $5000$ & $5000$ &  \\",
    ]


@pytest.mark.usefixtures("blank_figures")
def test_latex_lists_a_table_s_forecasters(tmp_path):
    x = np.array([[1.0, 3.0], [1.0, 3.0]])
    forecasts = report.ForecastRecorder(["near", "far"], olframe.resolve("losses", "square"))
    forecasts.add(olframe.Batch(x, np.zeros(2)), x.mean(axis=1), np.full((2, 2), 0.5))
    report.write(tmp_path, [record()], [forecasts])
    assert len(tidy.read(tmp_path, tidy.ForecasterLoss)) > 2
    assert {r"near & $1$ \\", r"far & $9$ \\"} <= set(report.latex_tables(tmp_path).splitlines())
