"""The estimator classes, the base classes that they share, and ``fit_many``."""
