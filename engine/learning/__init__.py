"""Learns a flow from what an agent did, with no model. `learn.learn` is the way in."""
