"""``tubeseg review``: a worklist and a viewer in which results are corrected."""
