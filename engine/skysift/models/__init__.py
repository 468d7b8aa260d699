"""Model cards, architectures and the catalogue. Nothing here imports torch."""
