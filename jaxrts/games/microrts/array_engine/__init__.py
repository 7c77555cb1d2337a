"""The array engine as `MicroRTS` calls it: the rules in `arrays`, joined with the policies."""
