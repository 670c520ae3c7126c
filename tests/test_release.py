"""The built wheel, installed read-only beside the example plugin, away from the checkout."""

import json
import os
import shutil
import site
import stat
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILT_IN = ["domains", "environments", "features", "learners", "losses", "meters"]

STEP = "import olframe\n\n@olframe.kernel\ndef step():\n    return {}\n"
WALKER = """
from typing import NamedTuple
import numpy as np
import olframe
from walker.step import step

class Walker(olframe.Learner):
    def initial_state(self, game):
        return Walk(np.zeros(game.dim))

@olframe.compiled
class Walk(NamedTuple):
    theta: olframe.Array

    def predict(self, row, note):
        return row.dot(self.theta)

    def update(self, row, feedback):
        olframe.fill(self.theta, self.theta[0] + step())
        return False

    def iterate(self, out):
        olframe.assign(out, self.theta, 1.0)
"""
WALK = """
import olframe, walker
from numba.core import event
{}
with event.install_recorder("numba:compile") as compiles:
    run = olframe.play(walker.Walker, "median", rounds=10, meters=[])
print(run.iterate[0], len(compiles.buffer))
"""


def build(project, folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("wheel"))


class Install:
    def __init__(self, folder, wheels):
        self.folder, self.python = folder, folder / "venv/bin/python"
        venv.create(folder / "venv", symlinks=True)
        (self.packages,) = folder.glob("venv/lib/*/site-packages")
        self.variables = {"PATH": os.defpath, "HOME": str(folder / "home"), "COLUMNS": "200"}
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        self.run(*pip, "install", "--no-deps", "--no-index", *wheels)
        # Third-party packages are borrowed, so that nothing is downloaded.
        (self.packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        # Permissions do not stop root, but a file where numba wants a folder does.
        shutil.rmtree(beside := self.packages / "olframe/jit/__pycache__")
        beside.touch()
        for path in self.packages.rglob("*"):
            path.chmod(path.stat().st_mode & ~0o222)

    def run(self, *command, **variables):
        variables = self.variables | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def olframe(self, *arguments, **variables):
        return self.run(self.python.with_name("olframe"), *arguments, **variables)


@pytest.fixture(scope="module")
def install(wheel, tmp_path_factory):
    example = build(ROOT / "plugins/example", tmp_path_factory.mktemp("example"))
    return Install(tmp_path_factory.mktemp("install"), [wheel, example])


def test_the_wheel_holds_the_packages_with_their_types(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    packages = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {"olframe", *(f"olframe_{kind}" for kind in BUILT_IN)}
    assert {"olframe/__init__.pyi", *(f"{package}/py.typed" for package in packages)} <= names
    assert not [name for name in names if "__pycache__" in name]


@pytest.mark.parametrize("name", ["lazy_descent", "hinted_leader", "epsilon_greedy", "ordered"])
def test_the_example_is_under_30_lines(name):
    source = ROOT / f"plugins/example/olframe_example/{name}.py"
    assert len(source.read_text().splitlines()) < 30


def test_the_example_plays_where_no_folder_can_hold_a_cache(install, tmp_path):
    (home := tmp_path / "not-a-folder").touch()
    cached = set(install.folder.rglob("*.nbi"))
    command = "play --learner lazy-descent --env seasons --meter path-length --rounds 2000 --json"
    run = json.loads(install.olframe(*command.split(), HOME=home, OLFRAME_DIARY=tmp_path / "diary"))
    assert run["final"]["loss"] < 0.1
    assert run["final"]["path_length"] > 0
    assert json.loads((tmp_path / "diary").read_text())["final"] == run["final"]
    assert set(install.folder.rglob("*.nbi")) == cached
    where = install.run(install.python, "-c", "import olframe; print(olframe.__file__)")
    assert where.startswith(str(install.packages))


def test_the_example_passes_its_checks(monkeypatch):
    """From the checkout, where what they compile is already cached."""
    from olframe.checks import cases

    monkeypatch.syspath_prepend(ROOT / "plugins/example")
    classes = "LazyDescent", "HintedLeader", "EpsilonGreedy", "Seasons", "PathLength", "Ordered"
    names = [f"olframe_example.{name}" for name in classes]
    outcomes = {str(case): case.outcome() for case in cases(*names, modes=["compiled"])}
    assert {name: why for name, (status, why) in outcomes.items() if status == "failed"} == {}


def test_compiled_code_is_reused_until_any_of_its_source_changes(install, tmp_path):
    (package := tmp_path / "walker").mkdir()
    (package / "__init__.py").write_text(WALKER)

    def walk(step, meanwhile=""):
        """Each version of the file has the same size and date, as an archive's may."""
        (package / "step.py").write_text(STEP.format(step))
        os.utime(package / "step.py", (0, 0))
        command = install.python, "-B", "-c", WALK.format(meanwhile)
        position, compiles = install.run(*command, PYTHONPATH=tmp_path).split()
        return float(position), int(compiles) > 0

    edit = f"open({str(package / 'step.py')!r}, 'w').write({STEP.format(1.0)!r})"
    # The first process runs the version that it imported, and must not cache it as the next.
    assert walk(3.0, meanwhile=f"import time; time.sleep(0.05); {edit}") == (30, True)
    assert walk(1.0) == (10, True)
    assert walk(1.0) == (10, False)
    assert walk(2.0) == (20, True)

    arrays = install.packages / "olframe/geometry/vectors.py"
    arrays.chmod(stat.S_IRUSR | stat.S_IWUSR)
    source = arrays.read_text()
    arrays.write_text(source.replace("out[j] = value\n", "out[j] = value + 1\n"))
    try:
        assert walk(2.0) == (30, True)
    finally:
        arrays.write_text(source)


def test_faulty_plugins_are_listed_and_stop_nothing(install, tmp_path):
    sources = {
        "a_broken": "import no_such_module",
        "a_quitter": "raise SystemExit(3)",
        "a_misspelt": "def olframe_lerners(): return {}",
        "a_thief": (
            "import olframe\n"
            "class Thief(olframe.Learner): 'Stolen.'\n"
            "def olframe_learners(): return {'ogd': Thief, 'honest': Thief}"
        ),
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[olframe]\n{name} = {name}\n")

    listing = " ".join(install.olframe("list", "plugins", PYTHONPATH=tmp_path).split())
    assert "(a_broken) provides nothing failed to load: ModuleNotFoundError" in listing
    assert "(a_quitter) provides nothing failed to load: SystemExit" in listing
    assert "unknown hook 'olframe_lerners'" in listing
    assert "(a_thief) honest the learner name ogd is already taken" in listing
    assert "(olframe-example) lazy-descent, hinted-leader, epsilon-greedy, seasons" in listing
    assert "Zinkevich" in install.olframe("list", "learners", "ogd", PYTHONPATH=tmp_path)
