"""Demand: which review histories, charts, player counts and review texts to fetch, and when."""
