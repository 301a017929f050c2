"""One module for each host, with all that sets it apart from the others."""
