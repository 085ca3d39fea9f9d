"""One small description per corpus format, with a preparing function where it needs code."""
