"""What the ``train`` extra installs, and what to say where it is missing."""

import importlib.util

from tubeseg.core.support.errors import UsageError


def require_torch(task: str) -> None:
    """Refuse `task`, saying how to get torch, unless it is installed."""
    if not all(importlib.util.find_spec(library) for library in ("torch", "torchvision", "onnx")):
        raise UsageError(
            f"{task} needs torch, torchvision and onnx, which come with the train extra. "
            'In your clone of tubeseg, run: pip install ".[train]"'
        )
