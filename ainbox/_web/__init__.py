"""The dashboard: one live page for the person in charge of a team."""
