"""Installs this very Clew on a server, or upgrades the one that is there.

`client` sends `find_python.sh`, then `installer`, then what that asks for of the `parcel`, all over one connection.
"""
