"""`spamspark ingest`, as a file for spark-submit."""

import sys

from spamspark.cli.main import main

if __name__ == "__main__":
    main(["ingest", *sys.argv[1:]])
