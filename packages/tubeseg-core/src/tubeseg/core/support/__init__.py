"""Plumbing that knows nothing of radiographs: errors, files, tables and lazy imports."""
