"""Devices and compilers: jit options, noise, kernels and clusters."""
