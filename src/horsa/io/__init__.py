"""Users' tables and texts, as people save them."""
