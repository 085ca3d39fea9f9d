"""Arrays in, arrays out: distances, ranks, the Kendall kernel and whole-RDM measures."""
