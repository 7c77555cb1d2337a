"""NaiveMCTS and flat search as scalar code, for any game with a kernel.

They follow the batched searches draw for draw, and differ only by floating-point rounding. Only
`host` and `interface` may be imported outside the process that compiles them.
"""
