"""Tools that save the operator work."""
