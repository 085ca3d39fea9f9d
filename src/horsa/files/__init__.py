"""Reading tables as people save them, atomic writes, the cache and downloads."""
