"""All that lives in Redis. The keys are described in steamstore.frontier.keys."""
