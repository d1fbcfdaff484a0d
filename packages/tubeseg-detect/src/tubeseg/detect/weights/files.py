"""Weights files, read and written without torch. Nothing here is ever unpickled."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy

from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import StrPath, check_format, check_size, replacing
from tubeseg.detect.weights.kinds import KINDS

FORMAT = 1


@dataclass(frozen=True)
class Weights:
    """What a network's file holds."""

    config: Any
    tensors: dict[str, Array]
    header: dict[str, Any]

    @property
    def identity(self) -> str:
        """The checksum of the tensors. The header is no part of it."""
        return self.header["sha256"]


def read_weights(path: StrPath, kind: str) -> Weights:
    """Read the network of `kind` that is stored at `path`."""
    with errors_from(path):
        tensors, header = read_arrays(Path(path), kind)
        return Weights(KINDS[kind].config(**header["config"]), tensors, header)


def amend_header(path: Path, kind: str, **notes: Any) -> None:
    """Add `notes` to a weights file, keeping its tensors and so its checksum."""
    tensors, header = read_arrays(path, kind)
    write_arrays(path, tensors, {**header, **notes})


def write_arrays(path: Path, tensors: Mapping[str, Array], header: Mapping[str, Any]) -> None:
    """Write contiguous `tensors` with a versioned `header` and a checksum, all or nothing."""
    text = json.dumps({**header, "format": FORMAT, "sha256": _checksum(tensors)})
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(dict(tensors), {"tubeseg": text}))


def read_arrays(path: Path, kind: str) -> tuple[dict[str, Array], dict[str, Any]]:
    """Read what `write_arrays` wrote, refusing another kind of file or a damaged one."""
    check_size(path)
    with safetensors.safe_open(path, "np") as file:
        if "tubeseg" not in (file.metadata() or {}):
            raise TubesegError("not a tubeseg weights file")
        header = json.loads(file.metadata()["tubeseg"])
        check_format(header, FORMAT)
        if header["kind"] != kind:
            raise TubesegError(f"it holds a {header['kind']}, not a {kind}")
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    if _checksum(tensors) != header["sha256"]:
        raise TubesegError("the file is damaged: its checksum does not match")
    return tensors, header


def _checksum(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
