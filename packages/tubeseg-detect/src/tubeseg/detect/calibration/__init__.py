"""Fitting the detector's bias and uncertainty to labelled films."""
