from negobus_services.cli import main

main()
