"""The subset of Python that kernels are written in: structs, spans, and 64-bit integers.

Code in it allocates nothing and raises nothing. Its modules import Numba.
"""
