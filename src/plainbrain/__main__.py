from plainbrain.cli import main

main()
