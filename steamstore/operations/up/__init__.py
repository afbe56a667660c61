"""`steamstore up`: keeps one machine's crawls, notifications and backups going."""
