"""Where the values of tensors are kept: files, external data and element types."""
