"""GridNet's step, observation and mask, as a kernel of their own.

Other code imports only `interface`, and calls the kernel through `host.gridnet`.
"""
