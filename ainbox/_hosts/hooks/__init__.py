"""What `mailbox hook` does at each moment of a host's session."""
