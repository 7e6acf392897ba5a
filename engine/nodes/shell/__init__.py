"""The code of the Shell command node."""
