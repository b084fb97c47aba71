"""The state folder: one SQLite database."""
