"""Reservations: agents keep off each other's files."""
