"""Reading archived pages again with today's parsers."""
