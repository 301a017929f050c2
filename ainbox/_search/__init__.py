"""Full-text search. The index is only a cache of what the sources hold."""
