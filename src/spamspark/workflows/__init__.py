"""The jobs that read input on Spark. Each returns its summary."""
