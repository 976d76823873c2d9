"""The services, and the launcher and command line that start them."""
