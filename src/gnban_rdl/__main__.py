from gnban_rdl.cli import main

main()
