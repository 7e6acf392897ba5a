"""The review in which an agent job is turned into a flow, for the Crons page and the Overview."""
