"""One file for each method, and the table of their names."""
