"""What every spider stands on: leasing work, committing results, and waiting out outages."""
