"""Sample cases, in a module for each family. Only checks and test data load them."""
