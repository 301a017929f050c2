"""What all commands share: the root group, common options, output and exit status."""
