"""Alembic's entry point: runs on the connection that it is handed, or prints the SQL for a URL's dialect."""

from alembic import context

if context.is_offline_mode():
    context.configure(url=context.config.attributes["url"], literal_binds=True)
else:
    context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)

with context.begin_transaction():
    context.run_migrations()
