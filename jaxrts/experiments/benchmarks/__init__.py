"""Measuring how fast playouts, whole games and searches run."""
