"""A project's shared plan. It is built on the public API alone."""
