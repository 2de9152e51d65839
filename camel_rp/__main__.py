from camel_rp.cli import main

main()
