"""Functional Mock-up Units for FMI 2.0 co-simulation."""
