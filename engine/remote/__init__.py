"""The API over a pipe, for a home on another machine.

    front end - client - link - channel ~ ssh, docker or a command ~ relay - channel - session - the API

The relay is `clew serve`, and ends with its pipe. The session has a process of its own, which a new relay finds again.
"""
