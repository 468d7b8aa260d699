"""From an image to boxes: back ends, tiles and merging."""
