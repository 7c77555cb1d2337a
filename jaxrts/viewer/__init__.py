"""A released import path, kept for users' programs: see `jaxrts.games.microrts.viewer`."""

from jaxrts.games.microrts.viewer import board_text, save_gif, save_html, watch

__all__ = ["board_text", "save_gif", "save_html", "watch"]
