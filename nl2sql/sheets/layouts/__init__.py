"""Finding a grid's tables, and telling their records from headers, notes and totals."""
