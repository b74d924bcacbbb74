"""Network architectures in Keras, and the same arithmetic in NumPy for scoring."""
