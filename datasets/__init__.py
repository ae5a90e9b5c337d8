"""Dataset families, one file or folder each, and the small data that they bundle."""
