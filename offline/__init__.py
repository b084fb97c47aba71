"""Everything that happens before or beside serving: reading history, training, reports."""
