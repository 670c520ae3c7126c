"""`olframe list`."""

from typing import Literal

from rich.padding import Padding

from olframe.display.text import console, grid, plain
from olframe.registry import catalogue
from olframe.registry.plugins import KINDS, installed


def list_plugins(
    kind: Literal["learners", "environments", "meters", "losses", "domains", "features", "plugins"]
    | None = None,
    name: str | None = None,
    /,
) -> None:
    """List what is installed, or describe one plugin in full.

    Args:
        kind: By default, all but plugins.
        name: The plugin to describe, with its parameters.
    """
    registry, out = installed(), console()
    if kind == "plugins":
        for plugin in registry.plugins:
            out.print(plain(f"{plugin.module} ({plugin.distribution})", "bold"))
            for line in [", ".join(plugin.provides), *plugin.problems]:
                out.print(Padding.indent(plain(line or "provides nothing"), 2))
    elif kind and name:
        cls = registry.find(kind, name)
        out.print(plain(name, "bold"))
        out.print(*catalogue.description(cls), sep="\n\n", end="\n\n")
        out.print(grid((f"{p.name}={p.default}", p.meaning) for p in catalogue.parameters(cls)))
    else:
        for each in [kind] if kind else KINDS:
            classes = sorted(registry.classes[each].items())
            out.print(plain(each, "bold"))
            out.print(
                Padding.indent(
                    grid((key, catalogue.description(cls)[0]) for key, cls in classes), 2
                )
            )
        out.print("\nFor a plugin's parameters: olframe list KIND NAME")
