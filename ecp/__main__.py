from ecp.cli import main

main()
