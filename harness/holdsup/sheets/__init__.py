"""Users' tables, as spreadsheets save them."""
