"""Runs in the window: following, steering and answering one, and its cards. Pages and the monitor share these."""
