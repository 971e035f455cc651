"""All that the array frameworks share. Where they differ, a target has a spelling or a helper."""
