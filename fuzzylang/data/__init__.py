"""Data input: matching columns to variables, converting units, and adapting other libraries' types.

The modules that a single point needs do not import NumPy.
"""
