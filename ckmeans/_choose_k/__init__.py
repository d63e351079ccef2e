"""Chooses the number of clusters by fitting and scoring several."""
