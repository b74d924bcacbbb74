"""Model folders, and output that appears whole or not at all."""
