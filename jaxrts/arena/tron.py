"""`TronArena`, the released name for `GameArena("tron")`."""

from typing import Any

from jaxrts.arena.base import GameArena


class TronArena(GameArena):
    """Tron maps of any sizes.

    Args:
        maps: One map or up to 256. Each is a `tron.Map`, a built-in name or a file.
        max_cycles: A game that lasts this many turns is a draw.
    """

    plays = "tron"

    def __init__(self, maps: Any = "blocks15", max_cycles: int = 3000) -> None:
        super().__init__(self.plays, maps, max_cycles=max_cycles)
