"""The record of runs: the store, usage, and the views of them."""
