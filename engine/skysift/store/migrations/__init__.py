"""Alembic's scripts. A new project is made from the schema itself, and stamped with the last of them."""
