"""Hashed features, counts, LDA topics, TFT-IDF and ALS."""
