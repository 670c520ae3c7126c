"""What a command leaves on standard output."""

import json
from typing import Any

from olframe.display.text import console, grid, plain
from olframe.protocol.result import Result
from olframe.report.text import number


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False))


def print_run(run: Result) -> None:
    out = console()
    ending = ("interrupted after " if run.interrupted else "") + f"{run.rounds:,} rounds"
    title = f"{run.learner} on {run.env}, seed {run.seed}: {ending} in {run.seconds:.1f} s"
    out.print(plain(title, "bold"), soft_wrap=True)
    out.print(grid((name, number(value)) for name, value in run.final.items()))
    for meter, remark in run.remarks.items():
        out.print(plain(f"{meter}: {remark}", "dim"), soft_wrap=True)
    latest = {topic: (round, message) for round, topic, message in run.announcements}
    for topic, (round, message) in latest.items():
        out.print(plain(f"{topic}, last in round {round:,}: {message}", "dim"), soft_wrap=True)
    for meter, reason in run.absent.items():
        out.print(plain(f"{meter} is left out: {reason}", "dim"), soft_wrap=True)
