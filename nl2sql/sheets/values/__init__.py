"""Reading a column's text as numbers, dates or times."""
