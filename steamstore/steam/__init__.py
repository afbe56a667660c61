"""Pure functions from Steam's bytes to items. Nothing here does I/O."""
