"""The runtimes that can run a model's graph, and choosing among them."""
