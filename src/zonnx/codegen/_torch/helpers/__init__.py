"""What generated PyTorch code may call. A definition is copied with all that it names."""
