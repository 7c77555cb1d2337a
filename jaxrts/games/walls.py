"""Random walls with 180° rotational symmetry, for generated maps."""

import numpy as np
from jaxtyping import Bool

_LONGEST_WALL = 4


def symmetric_walls(
    rng: np.random.Generator,
    standing: Bool[np.ndarray, "H W"],
    present: Bool[np.ndarray, "H W"],
    most: int,
) -> Bool[np.ndarray, "H W"]:
    """Places up to `most` cells of short walls, clear of `present`, keeping open cells connected.

    `standing` marks the cells that already block the way.
    """
    from scipy import ndimage  # Slow to import.

    wall, clear = np.zeros_like(standing), ndimage.binary_dilation(present)
    for _ in range(4 * most):
        (y, x), length = rng.integers(wall.shape), rng.integers(1, _LONGEST_WALL + 1)
        rows, columns = rng.permutation([1, int(length)])
        more = wall.copy()
        more[y : y + rows, x : x + columns] = True
        more = (more | more[::-1, ::-1]) & ~clear
        if more.sum() <= most and ndimage.label(~(more | standing))[1] == 1:
            wall = more
    return wall
