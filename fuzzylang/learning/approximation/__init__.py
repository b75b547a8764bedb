"""Approximating a known function to a stated error."""
