"""What use cases are built on: the actor, the client, events, long work and the serialised form."""
