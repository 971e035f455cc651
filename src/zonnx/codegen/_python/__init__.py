"""Writing Python source: the only ways in which text from a model gets into it."""
