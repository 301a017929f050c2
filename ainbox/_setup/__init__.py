"""Setting a project up, and learning about the program."""
