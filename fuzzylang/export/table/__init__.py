"""Lookup tables: a rule-base as 16-bit values on a rectilinear grid."""
