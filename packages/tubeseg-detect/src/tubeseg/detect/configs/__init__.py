"""Each network's stored settings and the names of its outputs. Nothing here needs torch."""
