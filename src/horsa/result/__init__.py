"""The tables of a study, saved and loaded."""
