"""The kernel: microRTS as scalar code for one game, whose cost follows the units that act.

It gives the same bits as the array engine. The modules here are compiled by Numba, in a process of
their own. Other code imports only `host`, which calls the result, and the `interface` modules.
"""
