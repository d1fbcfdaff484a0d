"""Matching the names in tables and label files to films."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tubeseg.core.support.errors import TubesegError


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return tuple(part for part in path.parts if part not in ("..", "/"))


class FilmNames:
    """Finds a film by the end of its path, with or without the suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            name = PurePosixPath(*_parts(path)[-1:])
            for key in {name.name, name.stem}:
                self._by_name[key].append(path)

    def find(self, name: str, *, folder: Path = Path()) -> str | None:
        """The one film that `name`, written in a file in `folder`, refers to.

        Raises
        ------
        TubesegError
            If it fits several films.
        """
        *parents, last = _parts(name) or ("",)
        namesakes = self._by_name.get(last, [])
        fits = [path for path in namesakes if Path(path).resolve() == (folder / name).resolve()] or [
            path
            for path in namesakes
            if all(ours == theirs for ours, theirs in zip(parents[::-1], _parts(path)[-2::-1], strict=False))
        ]
        if len(fits) > 1:
            fits = [path for path in fits if _parts(path) == _parts(name)] or fits
        if len(fits) > 1:
            raise TubesegError(f"{name} could be {fits[0]} or {fits[1]}: give more of its path")
        return fits[0] if fits else None
