from plantwatch.cli import main

main()
