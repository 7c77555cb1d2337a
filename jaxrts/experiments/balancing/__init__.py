"""Simulation balancing as an experiment, and the positions that it learns from."""
