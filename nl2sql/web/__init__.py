"""`nl2sql serve`: one page, and the JSON routes behind it. The page itself is in `static/`."""
