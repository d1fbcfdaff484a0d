"""Radiographs, and reading them from files."""

from tubeseg.core.films.discovery import find_films
from tubeseg.core.films.radiograph import Radiograph
from tubeseg.core.films.reading import FilmLike, as_radiograph, read_radiograph

__all__ = ["FilmLike", "Radiograph", "as_radiograph", "find_films", "read_radiograph"]
