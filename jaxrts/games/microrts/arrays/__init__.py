"""The array engine: microRTS's rules as JAX operations over whole boards."""
