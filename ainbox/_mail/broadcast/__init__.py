"""Writing to `@all`, and to groups."""
