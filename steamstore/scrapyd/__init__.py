"""What scrapyd needs to run and schedule the spiders."""
