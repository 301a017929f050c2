"""Implementations of the exchange."""
