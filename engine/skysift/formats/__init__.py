"""Label and map formats, one module each."""
