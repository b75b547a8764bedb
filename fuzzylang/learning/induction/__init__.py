"""Learning a rule-base from data."""
