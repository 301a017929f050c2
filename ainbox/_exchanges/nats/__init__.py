"""The exchange on NATS JetStream."""
