"""Checks the data and parameters that users pass, and converts them to what the core reads."""
