"""Task files, settings and the runner."""
