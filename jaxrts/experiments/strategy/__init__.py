"""Learning strategies: evolving plans, choosing tactics and choosing builds."""
