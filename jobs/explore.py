"""`spamspark explore`, as a file for spark-submit."""

import sys

from spamspark.cli.main import main

if __name__ == "__main__":
    main(["explore", *sys.argv[1:]])
