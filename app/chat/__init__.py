"""Working with the agent in the window: the chat dock, and the box that drafts a request for it."""
