"""What plugins say of themselves, for `olframe list` and the manual's reference."""

import inspect
import re
from typing import Any, NamedTuple

import attrs

from olframe.protocol.parameters import parameters_of
from olframe.registry.specs import default_of, show


class Parameter(NamedTuple):
    name: str
    default: str
    meaning: str


def description(cls: type) -> list[str]:
    """The paragraphs of the class's docstring, each on one line unless it is indented."""
    paragraphs = (inspect.getdoc(cls) or "").split("\n\n")
    return [
        text if text.startswith((" ", ">>>")) else " ".join(text.split()) for text in paragraphs
    ]


def parameters(cls: type) -> list[Parameter]:
    return [
        Parameter(name, _default(field), _meaning(cls, field))
        for name, field in parameters_of(cls).items()
    ]


def _default(field: Any) -> str:
    if getattr(field.default, "takes_self", False):
        return "derived"
    return "required" if field.default is attrs.NOTHING else show(default_of(field))


def _meaning(cls: type, field: Any) -> str:
    """A field's choices, and the docstring under it in its class or the nearest base."""
    annotation = str(field.type)
    choices = " | ".join(re.findall(r"'([^']+)'", annotation)) if "Literal" in annotation else ""
    pattern = rf'^    {field.name}:[^\n]*(?:\n        [^\n]*)*(?:\n    \))?\n    """(.*?)"""'
    for owner in cls.__mro__:
        source = inspect.getsource(owner) if field.name in inspect.get_annotations(owner) else ""
        if found := re.search(pattern, source, re.MULTILINE | re.DOTALL):
            meaning = " ".join(found[1].split())
            return f"{choices}. {meaning}" if choices else meaning
    return choices
