from gnban_rdl.cli.commands import main

main()
