"""`spamspark history`, as a file for spark-submit."""

import sys

from spamspark.cli.main import main

if __name__ == "__main__":
    main(["history", *sys.argv[1:]])
