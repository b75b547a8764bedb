"""Updating a rule-base sample by sample."""
