"""Work that commands and workers share, above storage and beside the crawl."""
