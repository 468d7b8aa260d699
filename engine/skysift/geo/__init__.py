"""From pixels to the ground, and counting each object once."""
