"""The zoomable view of an image and its boxes."""
