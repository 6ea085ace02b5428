"""Features whose value for a string is not the sum of those for its parts."""
