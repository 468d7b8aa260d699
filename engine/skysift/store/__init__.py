"""A project's database: schema, queries and reversible edits."""
