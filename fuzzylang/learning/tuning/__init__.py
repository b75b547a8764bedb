"""Fitting the numbers of a given rule-base."""
