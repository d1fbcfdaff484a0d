"""Matching the names in tables and label files to films."""

import filecmp
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePosixPath

from tubeseg.core.support.errors import TubesegError


def path_parts(name: str) -> tuple[str, ...]:
    """The folders and file name in a path as any system writes it."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return tuple(part for part in path.parts if part not in ("..", "/"))


def shared_ending(first: str, second: str) -> int:
    """How many parts two paths have in common at their end."""
    pairs = zip(reversed(path_parts(first)), reversed(path_parts(second)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


class FilmNames:
    """Finds a film by the end of its path, with or without the suffix.

    Parameters
    ----------
    paths
        The films.
    on_disk
        Whether `paths` lead to the films from the working folder. A name is then held against the whole of a
        film's path, and not only the part that was typed. Stored results' paths may start from anywhere.
    """

    def __init__(self, paths: Iterable[str], *, on_disk: bool = False) -> None:
        self._on_disk = on_disk
        self._by_place: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_place[os.path.realpath(path)].append(path)
            name = PurePosixPath(*path_parts(path)[-1:])
            for key in {name.name, name.stem}:
                self._by_name[key].append(path)

    def find(self, name: str, *, folder: Path = Path()) -> str | None:
        """The one film that `name`, written in a file in `folder`, refers to.

        Raises
        ------
        TubesegError
            If it fits several films.
        """
        parts = path_parts(name)
        if not parts:
            return None
        namesakes = self._by_name.get(parts[-1], [])
        beside = os.path.realpath(folder / name.replace("\\", "/"))
        fits = self._by_place.get(beside, [])
        fits = fits or [path for path in namesakes if self._fits(parts[:-1], path, Path(beside))]
        if len(fits) > 1:
            fits = [path for path in fits if path_parts(path) == parts] or fits
        if len(fits) > 1:
            raise TubesegError(f"{name} could be {fits[0]} or {fits[1]}: give more of its path")
        return fits[0] if fits else None

    def _fits(self, folders: tuple[str, ...], path: str, beside: Path) -> bool:
        """Whether the film at `path` is in `folders`. `beside` is where the name leads from its own file."""
        film = Path(path)
        own_files = [file for file in (beside, Path(f"{beside}{film.suffix}")) if file.is_file()]
        both_exist = bool(own_files) and film.is_file()
        if self._on_disk and both_exist and not filecmp.cmp(own_files[0], film, shallow=False):
            return False  # the name has a film of its own, and this is another
        if self._on_disk or both_exist:
            whole_paths = (os.path.normpath(film.absolute()), os.path.realpath(path))
            return not folders or any(path_parts(whole)[:-1][-len(folders) :] == folders for whole in whole_paths)
        typed = path_parts(path)[:-1]
        return all(ours == theirs for ours, theirs in zip(folders[::-1], typed[::-1], strict=False))
