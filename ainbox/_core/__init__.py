"""The rules of mail. Nothing here prints, exits or knows a plugin by name."""
