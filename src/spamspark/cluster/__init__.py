"""What every stage needs from Spark: the session, file systems, and Arrow on executors."""
