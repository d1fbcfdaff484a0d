"""Writes api.md from the docstrings: ``python docs/build_api.py``."""

import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

MODULES = (
    *("core", "detect", "ridge", "ridge.steps", "synth"),
    *("core.plugins", "core.labels", "core.metrics", "core.reports", "core.testing"),
)


def signature(target: object) -> str:
    """The parameters and their defaults, without annotations."""
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return ""
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return re.sub(r"<[^<>]*>", "...", str(inspect.Signature(plain)))


def prose(target: object) -> str:
    """A docstring, with numpydoc's sections as Markdown lists."""
    text = re.sub(r"^(\w+)\n-{3,}\n", r"**\1**\n\n", inspect.getdoc(target) or "", flags=re.MULTILINE)
    text = re.sub(r"^([\w, ]+)\n    ", r"- `\1`: ", text, flags=re.MULTILINE)
    return text.replace("\n    ", "\n  ").replace("``", "`")


def entries(module_name: str) -> Iterator[str]:
    module = importlib.import_module(f"tubeseg.{module_name}")
    yield f"## tubeseg.{module_name}\n\n{prose(module)}"
    for name in module.__all__:
        target = getattr(module, name)
        is_role = getattr(target, "_is_protocol", False) or name == "hookimpl"
        summary = "Marks a function in a plugin module as a hook." if name == "hookimpl" else prose(target)
        yield f"### `{name}{'' if is_role else signature(target)}`\n\n{summary}"
        for member, value in vars(target).items() if inspect.isclass(target) else ():
            is_property = isinstance(value, property | cached_property)
            is_method = inspect.isfunction(value) or isinstance(value, classmethod)
            if (is_property or is_method) and value.__doc__ and (member == "__call__" or not member.startswith("_")):
                call = "" if is_property else signature(getattr(target, member))
                yield f"#### `{name}.{member}{call}`\n\n{prose(getattr(target, member))}"


def reference() -> str:
    heading = "# API reference\n\nBuilt from the docstrings by `python docs/build_api.py`."
    return "\n\n".join([heading, *(entry for module in MODULES for entry in entries(module))]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
