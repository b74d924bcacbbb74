from spamspark.cli.main import main

main()
