"""The ``tubeseg`` command. Plugins' commands may use `options` and `terminal`."""

from tubeseg.core.cli.app import main

__all__ = ["main"]
