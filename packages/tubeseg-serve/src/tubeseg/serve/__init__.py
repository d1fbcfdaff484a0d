"""The review page and the DICOM listener."""

__all__: list[str] = []
