"""Agents by name, the maps that they play on, and matches between them."""
