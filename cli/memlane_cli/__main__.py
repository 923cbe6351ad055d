from memlane_cli.main import main

main()
