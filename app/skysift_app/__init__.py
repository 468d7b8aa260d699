"""Skysift's window and command line."""
