"""Random walls that a half turn leaves the same."""

import numpy as np
from jaxtyping import Bool

_LONGEST_WALL = 4


def symmetric_walls(
    dice: np.random.Generator,
    standing: Bool[np.ndarray, "H W"],
    present: Bool[np.ndarray, "H W"],
    most: int,
) -> Bool[np.ndarray, "H W"]:
    """Short straight walls in symmetric pairs, each kept only if the open cells stay connected."""
    from scipy import ndimage  # Slow to import.

    wall, clear = np.zeros_like(standing), ndimage.binary_dilation(present)
    for _ in range(4 * most):
        (y, x), length = dice.integers(wall.shape), dice.integers(1, _LONGEST_WALL + 1)
        rows, columns = dice.permutation([1, int(length)])
        more = wall.copy()
        more[y : y + rows, x : x + columns] = True
        more = (more | more[::-1, ::-1]) & ~clear
        if more.sum() <= most and ndimage.label(~(more | standing))[1] == 1:
            wall = more
    return wall
