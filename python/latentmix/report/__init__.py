"""Results for people: documents of tables and text, shown in a terminal, a notebook or a page, with plots."""
