"""Writes api.md from the source's signatures and docstrings: ``python docs/build_api.py``."""

import re
from pathlib import Path

import griffe
import griffe2md
import mdformat

ROOT = Path(__file__).parents[1]
MODULES = (
    "core",
    "core.findings",
    "core.folder",
    "core.patients",
    "core.plugins",
    "core.labels",
    "core.metrics",
    "core.reports",
    "core.review",
    "core.testing",
    "detect",
    "ridge",
    "ridge.steps",
    "synth",
    "serve",
    "serve.review",
    "serve.listener",
)
STYLE = {
    "heading_level": 3,
    "members_order": "source",
    "filters": ["!^_", "^__call__$"],
    "show_root_full_path": False,
    "show_root_members_full_path": False,
    "show_object_full_path": False,
    "show_signature_annotations": True,
    "show_bases": False,
    "inherited_members": True,
    "separate_signature": False,
    "summary": False,
}


def describe(member: griffe.Object) -> str:
    """One class, function or constant as Markdown."""
    # A constructor's signature lists the fields. Named tuples and protocols have none, so all their members are shown.
    style = {**STYLE, "show_if_no_docstring": "__init__" not in member.members}
    text = griffe2md.render_object_docs(member, style)
    text = re.sub(r" \(<code>.*?</code>\)", "", text)  # types that the signature already gives
    text = re.sub(r"\[([^][]+)\]\(#[^)]+\)", r"\1", text)  # links to anchors that plain Markdown does not make
    text = text.replace("#### `", f"#### `{member.name}.")
    if member.is_attribute and not member.docstring:  # a constant or a type's name is explained by its value
        text += f"\n\n`{member.value}`"
    return mdformat.text(text).strip()


def reference() -> str:
    """The whole page. A name that several modules export is described under the first."""
    tubeseg = griffe.load("tubeseg", search_paths=sorted(ROOT.glob("packages/*/src")), docstring_parser="numpy")
    parts = ["# API reference\n\nBuilt from the source by `python docs/build_api.py`."]
    described = set()
    for module in (tubeseg[name] for name in MODULES):
        parts.append(f"## {module.path}\n\n{module.docstring.value}")
        for name in sorted(module.exports or ()):
            member = module[name]
            if member.canonical_path not in described:
                described.add(member.canonical_path)
                parts.append(describe(member))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (ROOT / "docs/api.md").write_text(reference(), encoding="utf-8", newline="\n")
