"""Keeping it running: the daily run, `up`, backups, the doctor and the record of runs."""
