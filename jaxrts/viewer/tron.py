"""A released import path, kept for users' programs: see `jaxrts.games.tron.viewer`."""

from jaxrts.games.tron.viewer import board_text, save_gif, save_html, watch

__all__ = ["board_text", "save_gif", "save_html", "watch"]
