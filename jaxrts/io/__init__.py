"""Reading what users give, within limits, and writing files whole or not at all."""
