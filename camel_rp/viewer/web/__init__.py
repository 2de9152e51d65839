"""A run in the browser: served from its folder, or written as one page."""
