"""All that a plugin's results depend on: its parameters, its code and its data files."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import inspect
import os
import pickle
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import joblib

from olframe.registry.plugins import installed
from olframe.registry.specs import BASES, FILE_MODULE


@attrs.frozen
class Provenance:
    parameters: str
    packages: dict[str, str]
    """A digest of the source of each package, by its name."""
    data: dict[str, str]
    """A digest of each file that a parameter names."""
    imports: dict[str, str]
    """A digest of each of the user's packages that any of their import statements names."""

    @classmethod
    def of(cls, plugin: Any) -> "Provenance":
        parts = list(_parts(plugin))
        classes: list[type] = [type(part) for part in parts if _is_plugin(part)]
        packages = {name: it for each in classes for name, it in _packages(each).items()}
        paths = [os.fspath(it) for it in parts if isinstance(it, str | Path) and os.path.isfile(it)]
        # What cannot be recognised is run again. A function would be hashed by its name alone.
        parameters = uuid.uuid4().hex
        if all(packages.values()) and not any(map(_is_function, parts)):
            with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
                parameters = joblib.hash(plugin)
        imports = {name: it for each in classes for name, it in _imports(each).items()}
        return cls(parameters, packages, {path: file_digest(path) for path in paths}, imports)

    @property
    def digest(self) -> str:
        return joblib.hash([self.parameters, self.packages, self.data, self.imports])


def file_digest(path: str) -> str:
    status = os.stat(path)
    return _file_digest(os.path.abspath(path), status.st_mtime_ns, status.st_size)


@functools.cache
def _file_digest(path: str, *_: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def package_digest(name: str) -> str:
    """Empty where there is no file, as in a notebook."""
    if name.startswith(FILE_MODULE):  # Its name holds a digest of its text.
        return name
    return _digest(files) if (files := _files(name)) else ""


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _files(package: str) -> list[Path]:
    """The source of a top-level module or package, which is not imported for this."""
    module = sys.modules.get(package)
    file, folders = getattr(module, "__file__", None), getattr(module, "__path__", None)
    if package not in sys.modules and (spec := importlib.util.find_spec(package)):
        file, folders = spec.origin, spec.submodule_search_locations
    if folders:
        return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return [Path(file)] if file and os.path.isfile(file) else []


def _is_plugin(value: Any) -> bool:
    return isinstance(value, tuple(BASES.values()))


def _is_function(value: Any) -> bool:
    return callable(value) and not _is_plugin(value)


def _parts(value: Any) -> Iterator[Any]:
    """A value and, all the way down, its parameters, members and items."""
    yield value
    inner: Any = value if isinstance(value, list | tuple) else ()
    if isinstance(value, Mapping):
        inner = value.values()
    elif _is_plugin(value):
        fields = attrs.fields(type(value)) if attrs.has(type(value)) else ()
        inner = [getattr(value, field.name, None) for field in fields]
        inner += getattr(value, "__dict__", {}).values()
    for part in inner:
        yield from _parts(part)


@functools.cache
def _packages(cls: type) -> dict[str, str]:
    """olframe's packages, those of a class and its bases, and the user's own that they import.

    They are read once for each class, since a later edit does not change a class that is loaded.
    """
    modules = {base.__module__ for base in cls.__mro__[:-1]}
    waiting = [name for name in modules if name in sys.modules]
    while waiting:
        for value in list(vars(sys.modules[waiting.pop()]).values()):
            module = inspect.getmodule(value)
            is_new = module and module.__name__ in sys.modules.keys() - modules
            if module and is_new and _is_users(module.__name__, getattr(module, "__file__", None)):
                modules.add(module.__name__)
                waiting.append(module.__name__)
    modules |= {it.module for it in installed().plugins if it.distribution == "olframe"}
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    return {name: package_digest(name) for name in sorted(packages)}


@functools.cache
def _imports(cls: type) -> dict[str, str]:
    """A module's globals miss `from mine import STEP` and an import inside a function."""
    seen = {it.module for it in installed().plugins if it.distribution == "olframe"}
    seen |= {"olframe", *sys.stdlib_module_names}
    waiting, digests = set(_packages(cls)) - seen, {}
    while waiting:
        seen.add(name := waiting.pop())
        if (files := _files(name)) and _is_users(name, files[0]):
            digests[name] = _digest(files)
            waiting |= {imported for file in files for imported in _imported(file)} - seen
    return dict(sorted(digests.items()))


def _imported(file: Path) -> Iterator[str]:
    """The top-level names in a file's absolute imports."""
    with contextlib.suppress(SyntaxError, ValueError):  # A compiled extension, or a draft.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _is_users(module: str, file: str | Path | None) -> bool:
    path = Path(file or "")
    if not path.name or module.partition(".")[0] == "olframe":
        return False
    installed_in = {"site-packages", "dist-packages"}
    return not (installed_in & {*path.parts} or path.is_relative_to(sysconfig.get_path("stdlib")))
