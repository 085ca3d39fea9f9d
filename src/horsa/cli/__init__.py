"""Arguments to calls, and progress bars."""
