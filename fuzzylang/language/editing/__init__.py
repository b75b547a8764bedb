"""Editing operations: valid .fz text in, valid .fz text out.

Each operation changes only the statements that it concerns, keeps every comment, and realigns the
tables that it edits. It raises `FuzzyError` if the result would be invalid. A `source` argument is
a fragment of .fz text, so a number may be written as `limit / 2`.
"""
