"""Installing, checking and removing the program itself, and other people's plugins."""
