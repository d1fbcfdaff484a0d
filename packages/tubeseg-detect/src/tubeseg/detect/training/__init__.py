"""Fitting the networks. One loop serves every task."""
