"""DICOM objects that refer to their source image: a Secondary Capture, a Segmentation and a TID 1500 report."""

from tubeseg.core.reports.dicom.export import write_dicom

__all__ = ["write_dicom"]
