"""Normalising, tokenising, and the Spark NLP vocabulary stage."""
