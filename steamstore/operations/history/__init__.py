"""`steamstore history import`: reads a file of past prices, and merges it into `prices`."""
