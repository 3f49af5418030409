from trafficsim.cli.main import main

main()
