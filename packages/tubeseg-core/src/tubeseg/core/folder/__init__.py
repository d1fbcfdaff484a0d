"""Reading an output folder, also while a run is writing to it or after it has moved."""

from tubeseg.core.folder.given import Given
from tubeseg.core.folder.output_folder import OutputFolder, read_records
from tubeseg.core.folder.records import writers_of
from tubeseg.core.support.json_lines import Record
from tubeseg.core.support.layout import private_folder

__all__ = ["Given", "OutputFolder", "Record", "private_folder", "read_records", "writers_of"]
