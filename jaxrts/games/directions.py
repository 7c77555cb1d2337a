"""The four directions of every game: up, right, down and left."""

Offset = tuple[int, int]

STEPS: tuple[Offset, ...] = ((0, -1), (1, 0), (0, 1), (-1, 0))
"""The (dx, dy) of directions 0 to 3."""
DIRECTIONS = range(4)
