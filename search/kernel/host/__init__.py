"""Calling the search's kernel: for trees, for flat searches, and for whole games of either."""
