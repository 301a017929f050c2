"""What agents share: the interface of an exchange, and the core's records in it."""
