import numpy as np
from rich.console import Console

import olframe
from olframe import report
from olframe.announcements import phase, phases
from olframe.comparators import rivals
from olframe.display import dashboard
from olframe.report import canvas
from tests.report.test_folder import record


def shown(view):
    with (console := Console(width=100)).capture() as capture:
        console.print(view.render())
    return capture.get()


def test_the_bar_gives_way_to_long_work_that_plays_no_rounds(monkeypatch):
    view = dashboard.Dashboard()
    olframe.play("ogd", "median", rounds=50, meters=[], subscribers=[view])
    monkeypatch.setattr(dashboard, "QUIET_SECONDS", np.inf)
    with phase("saving the state"):
        assert "50 of 50 rounds" in shown(view)
        monkeypatch.setattr(dashboard, "QUIET_SECONDS", -1)
        assert " s: saving the state" in shown(view)
    assert " s: working, after 50 rounds" in shown(view)
    with view:
        pass
    assert "50 of 50 rounds" in shown(view)


def test_the_oracles_and_the_figures_are_counted(monkeypatch, tmp_path):
    seen = []
    monkeypatch.setattr(rivals, "oracles", lambda *_: seen.append(list(phases)) or {})
    monkeypatch.setattr(canvas, "export", lambda _: seen.append(list(phases)) or (b"<svg", b""))
    olframe.aggregate(np.eye(3), np.ones(3), "ml-poly", meters=["oracles"])
    report.write(tmp_path, [record()])
    assert seen == [
        ["finding the best mixes in hindsight", "series 1 of 1"],
        ["drawing the report", "figure 1"],
    ]
    assert not phases
