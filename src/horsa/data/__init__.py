"""Items and layers: the nouns that every later folder shares."""
