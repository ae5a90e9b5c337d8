"""Methods, one file or folder each. Every module here is imported when the registry is first read."""
