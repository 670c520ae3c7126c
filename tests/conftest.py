import gc
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.commands")

SHARED = Path(__file__).resolve().parents[2] / "shared"
CONFORMANCE = "tests/test_conformance.py"
AROUND_AUTO = (
    f"{CONFORMANCE}::test_learner[auto]",
    "tests/features/",
    "tests/learners/test_auto.py",
    "tests/test_adapters.py",
)
"""These compile the default learner inside other states. In one process they share its parts."""

# The workers already fill the cores, and a second BLAS thread would spin on another's.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# As in the command line: Python would search numba's millions of objects for cycles too often.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    """A plugin's checks compile all its loops in one process, where they share their parts.

    So they go first, and the other tests find those loops in the cache.
    """
    items.sort(key=lambda item: not item.nodeid.startswith(CONFORMANCE))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Neighbouring tests need the same loops, which two workers would compile side by side."""
    from xdist.scheduler import LoadScopeScheduling

    class ByFolder(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            if nodeid.startswith(AROUND_AUTO):
                return "auto"
            if nodeid.startswith((CONFORMANCE, "tests/test_docs.py")):
                return nodeid
            return "/".join(nodeid.partition("::")[0].split("/")[:2])

    config.option.loadscopereorder = False
    return ByFolder(config, log) if config.option.dist == "load" else None


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and peers' results that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        if os.environ.get("CI"):
            pytest.fail("../shared must be present in CI")
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    from tests.commands import Commands

    monkeypatch.chdir(tmp_path)
    return Commands(capsys)


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests of a report's text. Drawing its figures is nearly all of its cost."""
    monkeypatch.setattr("olframe.report.canvas.export", lambda drawing: (b"<svg/>", b""))
