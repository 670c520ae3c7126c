"""Every example in the README, the manual and the docstrings runs."""

import doctest
import importlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PLAIN_COMMAND = re.compile(r"olframe [\w ,.:=/+-]+")


def text_of(path):
    return path.read_text(encoding="utf-8")


def as_python(commands, in_process):
    """A new process spends longer on its imports than on most examples."""
    lines = list(filter(None, commands.replace("\\\n", " ").splitlines()))
    if in_process and all(map(PLAIN_COMMAND.fullmatch, lines)):
        return "\n".join(f"assert _olframe({shlex.split(it)[1:]}) == 0" for it in lines)
    return f"subprocess.run({['bash', '-e', '-o', 'pipefail', '-c', commands]!r}, check=True)"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_a_page_s_examples_run_in_order(page, tmp_path):
    """Its blocks share one folder and one process. The README's commands run in a real shell."""
    script = ["import subprocess", "from olframe.cli import main as _olframe"]
    for language, code in BLOCK.findall(text_of(page)):
        script.append(code if language == "python" else as_python(code, page != PAGES[0]))
    (tmp_path / "page.py").write_text("\n".join(script), encoding="utf-8")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_docstrings_examples_hold():
    results = []
    for root in (ROOT / "olframe", *ROOT.glob("plugins/olframe_*")):
        for path in (path for path in root.rglob("*.py") if "    >>> " in text_of(path)):
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            results.append(doctest.testmod(importlib.import_module(name.removesuffix(".__init__"))))
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page_and_the_reference_is_current():
    assert all(f"(docs/{page.name})" in text_of(PAGES[0]) for page in PAGES[1:])
    assert text_of(reference.PAGE) == "\n".join(reference.lines()), "run python -m tests.reference"
