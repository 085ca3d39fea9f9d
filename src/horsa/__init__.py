"""Higher-order representational similarity analysis."""
