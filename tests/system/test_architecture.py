"""Imports point one way."""

import ast
import importlib

import pytest

from builders import ROOT

PACKAGES = ("core", "detect", "ridge", "serve", "synth")
CORE_LAYERS = (
    *(
        "support",
        "geometry",
        "films",
        "findings",
        "folder",
        "patients",
        "devices",
        "labels",
        "plugins",
        "rules",
        "pipeline",
        "review",
    ),
    *("reports", "metrics", "batch", "testing", "cli", "_plugin", "__init__"),
)


def imports(package):
    """Each (file, imported module) of a package, with the file relative to it."""
    root = ROOT / f"packages/tubeseg-{package}/src/tubeseg/{package}"
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(root), (prefix + alias.name).split(".")) for alias in node.names)


@pytest.mark.parametrize("package", PACKAGES)
def test_packages_import_core_and_no_sibling_and_only_detect_has_torch(package):
    for path, name in imports(package):
        assert name[0] != "tubeseg" or name[1] in ("core", package), path
        assert name[0] not in ("torch", "torchvision") or package == "detect", path


def test_no_import_in_core_points_up():
    for path, name in imports("core"):
        if name[0] == "tubeseg":
            assert CORE_LAYERS.index(name[2]) <= CORE_LAYERS.index(path.parts[0].removesuffix(".py")), (
                path,
                name,
            )


@pytest.mark.parametrize("package", PACKAGES)
def test_public_names_exist_and_are_documented(package):
    module = importlib.import_module(f"tubeseg.{package}")
    assert all(getattr(module, name).__doc__ for name in module.__all__)
    assert not (ROOT / f"packages/tubeseg-{package}/src/tubeseg/__init__.py").exists()
