"""Records each run, and tells the notification targets of trouble."""
