"""The training corpus, the linear solver, Petastorm shards and the Horovod loop."""
