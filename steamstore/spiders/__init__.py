"""The spiders: thin classes over the bases in steamstore.worker."""
