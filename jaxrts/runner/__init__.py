"""Playing many games to their ends, in bounded memory and on all cores."""
