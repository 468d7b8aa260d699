"""Worker processes and the events they send."""
