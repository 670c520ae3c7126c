"""Every speed figure in docs/speed.md. It needs two idle cores, and takes about twenty minutes.

    python -m tests.benchmarks.speed [SECTION...] [--seed S]

Each seed draws other data, and moves the survey's sizes by up to a tenth.
"""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks.speed import arrays, commands, files, panels, survey, targets, tracking

SECTIONS = {
    "default": arrays.the_default,
    "arrays": arrays.against_peers,
    "single": arrays.one_row_at_a_time,
    "losses": targets.losses,
    "serving": targets.serving,
    "loops": arrays.against_loops,
    "switching": tracking.switching,
    "files": files.against_peers,
    "commands": commands.whole_commands,
    "panels": panels.whole_commands,
    "scaling": commands.scaling,
    "learners": survey.learners,
    "environments": survey.environments,
    "meters": survey.meters,
    "readers": files.readers,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(SECTIONS)}")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
for name in options.sections or SECTIONS:
    print(f"\n## {name}\n")
    with tempfile.TemporaryDirectory() as folder:
        for place, row in enumerate(SECTIONS[name](options.seed, Path(folder))):
            print("|", " | ".join(row), "|", flush=True)
            if place == 0:
                print("| --- " * len(row) + "|")
