from gerund.cli.app import main

main()
