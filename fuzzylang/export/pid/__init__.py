"""A fuzzy PID with its state, as a wrapper around the export of its rule-base."""
