"""Plumbing that knows nothing of radiographs: errors, files, tables and lazy imports."""

import logging

# A library shows nothing until its user sets up logging. Every module that logs imports from here.
logging.getLogger("tubeseg").addHandler(logging.NullHandler())
