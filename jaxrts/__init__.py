"""A functional JAX laboratory for real-time strategy AI."""
