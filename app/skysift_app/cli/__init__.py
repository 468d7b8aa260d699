"""Thin commands over the engine. Each imports what it needs when it runs, so that help is instant."""
