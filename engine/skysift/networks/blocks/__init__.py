"""The blocks that architectures name, one idea a file."""
