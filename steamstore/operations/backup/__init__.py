"""One portable file that holds the whole database. docs/backup.md describes its format."""
