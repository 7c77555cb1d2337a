"""Policies for microRTS: six weights, a small network, scripted bots and plans."""
