"""Closed-loop control: a fuzzy PID, its simulation against a plant, and its tuning."""

lazy from fuzzylang.control.pid import FuzzyPID
lazy from fuzzylang.control.response import Response, SimulationError
lazy from fuzzylang.control.simulation import simulate
lazy from fuzzylang.control.tuning.tuner import PIDTuning, tune_pid

__all__ = ["FuzzyPID", "PIDTuning", "Response", "SimulationError", "simulate", "tune_pid"]
