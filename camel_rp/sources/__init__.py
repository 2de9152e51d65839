"""Reading what users bring: task files, small text files, and the files that come with the package."""
