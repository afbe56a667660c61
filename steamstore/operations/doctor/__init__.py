"""The checks of `steamstore doctor`."""
