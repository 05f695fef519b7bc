from runhold.cli import main

main()
