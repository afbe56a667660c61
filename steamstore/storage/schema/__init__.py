"""Every table. docs/data.md describes each column, and a migration accompanies each change."""
