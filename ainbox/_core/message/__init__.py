"""A message: its value, its format, and the files that hold it."""
