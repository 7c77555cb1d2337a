"""Searching for good policy weights: sweeps, and the bandits' repeated game."""
