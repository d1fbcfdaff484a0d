"""The review page and the DICOM listener.

Both are used as commands. Python reads what they store with `read_results` and `tubeseg.core.review`.
"""

__all__: list[str] = []
