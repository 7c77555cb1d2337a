"""Measuring agents and the engine: tournaments, exploitability and verified traces."""
