"""SQL schema, migrations, writes and queries, and the RavenDB documents made from them."""
