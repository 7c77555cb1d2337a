"""Watching traces: in a terminal, as a GIF, and as a web page."""

from jaxrts.viewer.gif import save_gif
from jaxrts.viewer.page import save_html
from jaxrts.viewer.terminal import board_text, watch

__all__ = ["board_text", "save_gif", "save_html", "watch"]
