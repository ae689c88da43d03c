from spkv.cli.main import main

main()
