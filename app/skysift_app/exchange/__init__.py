"""Imagery and labels in and out, from the window."""
