"""Encryption with age, and signatures with Ed25519."""
