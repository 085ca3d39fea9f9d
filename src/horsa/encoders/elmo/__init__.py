"""ELMo (Peters et al., 2018), from its official files."""
