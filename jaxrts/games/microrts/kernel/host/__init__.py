"""Calling the kernel: from JAX computations, and from the host for whole games."""

from jaxrts.games.microrts.kernel.host.kernel import Kernel as Kernel
