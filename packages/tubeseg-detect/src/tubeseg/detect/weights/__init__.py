"""The shipped weights, and the file format of all weights: safetensors with a JSON header."""

from pathlib import Path


def shipped(kind: str) -> Path:
    """The path of the packaged ``"detector"``, ``"follower"``, ``"segmenter"`` or ``"view"`` weights."""
    return Path(__file__).with_name(f"{kind}.safetensors")
