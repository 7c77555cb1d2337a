"""A whole game in one folder, which the tests add to `jaxrts.games`."""
