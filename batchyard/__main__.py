from batchyard.cli.app import main

main()
