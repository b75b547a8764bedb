"""The functions that run in worker processes. They take .fz text, and return plain data."""
