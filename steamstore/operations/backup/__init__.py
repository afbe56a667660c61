"""One portable file that holds the whole database. docs/running.md describes its format."""
