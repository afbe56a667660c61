"""The dashboard, the JSON API and the metrics. `app.create_app` puts them together."""
