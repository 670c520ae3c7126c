"""`olframe check`."""

from collections import Counter

from rich.padding import Padding

from olframe.checks import MODES, cases
from olframe.display.activity import working
from olframe.display.text import console, plain

STYLES = {"passed": "green", "failed": "bold red", "skipped": "dim"}


def check(spec: str, /, *more: str, debug: bool = False) -> int:
    """Check that a plugin keeps the protocol. The exit status is 1 if a check fails.

    Args:
        spec: A plugin of any kind: a spec, or path/to/file.py:Class.
        more: Further plugins to check.
        debug: Run every check whole in the interpreter, and compile no learner.
    """
    out, counts = console(), Counter[str]()
    for case in cases(spec, *more, modes=["interpreted"] if debug else MODES):
        with working(str(case), live=not debug):
            status, reason = case.outcome()
        counts[status] += 1
        out.print(plain(f"{status:8}", STYLES[status]) + plain(str(case)))
        for line in reason.splitlines():
            out.print(Padding.indent(plain(line), 10))
    out.print(", ".join(f"{counts[status]} {status}" for status in STYLES if counts[status]))
    return int(counts["failed"] > 0)
