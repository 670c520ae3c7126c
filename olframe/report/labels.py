"""The names that users give to learners, environments, experts and axes."""

import difflib
import json
import textwrap
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path

import attrs

from olframe.errors import InputError
from olframe.report.text import printable
from olframe.state.atomic import replacing

FILE = "labels.toml"
TITLE = "title"
AXES = {
    "loss": "mean loss",
    "excess_risk": "cumulative excess risk",
    "effective_nonzeros": "effective non-zeros",
    "nonzeros": "non-zeros",
    "l1_gap": "gap to the ℓ1 optimum",
    "cpu_seconds": "CPU seconds",
}
LINE = 44


@attrs.frozen
class Labels:
    given: Mapping[str, str] = attrs.Factory(dict)
    math: bool = False
    """Whether figures typeset what stands between dollars in the given labels."""

    def __call__(self, name: str) -> str:
        return printable(self.given.get(name, name))

    def axis(self, series: str) -> str:
        return self(series) if series in self.given else AXES.get(series) or self(series)

    def drawn(self, name: str, axis: bool = False) -> str:
        """As matplotlib must be given it, on three lines at most."""
        text = self.axis(name) if axis else self(name)
        if self.math and name in self.given:
            return text
        lines = textwrap.wrap(text, LINE)
        lines = lines if len(lines) <= 3 else [lines[0], "…", lines[-1]]
        return "\n".join(lines).replace("$", r"\$")

    def save(self, folder: Path) -> None:
        lines = [f"math = {json.dumps(self.math)}", "", "[labels]"]
        for pair in self.given.items():
            lines.append(" = ".join(json.dumps(text, ensure_ascii=False) for text in pair))
        with replacing(folder / FILE) as scratch:
            scratch.write_text("\n".join(lines).replace("\x7f", r"\u007f") + "\n", "utf-8")


def load(folder: Path) -> Labels:
    path = folder / FILE
    if not path.exists():
        return Labels()
    match read_toml(path):
        case {"math": bool(math), "labels": dict(given), **rest} if not rest and all(
            isinstance(label, str) for label in given.values()
        ):
            return Labels(given, math)
    raise InputError(f'{path} must hold math = true or false, then [labels] with "name" = "label"')


def read_toml(path: Path) -> dict:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def split(setting: str, names: Collection[str]) -> tuple[str, str]:
    """The two halves of NAME=LABEL. Either may hold "=", so the longest known name is taken."""
    if fitting := [name for name in names if setting.startswith(name + "=")]:
        name = max(fitting, key=len)
        return name, setting[len(name) + 1 :]
    close = difflib.get_close_matches(setting.rpartition("=")[0] or setting, names, 5, 0.3)
    hint = f" The nearest: {', '.join(map(repr, close))}" if close else ""
    raise InputError(
        f"--label {setting!r} should read NAME=LABEL, with a name in the report.{hint}"
    )
