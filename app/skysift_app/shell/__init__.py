"""The main window, its actions, theme and settings."""
