"""microRTS."""
