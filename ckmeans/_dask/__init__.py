"""Fits and queries for Dask arrays and data frames. The rows stay where they are; centers and sums travel."""
