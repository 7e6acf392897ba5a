"""Each module here adds one thing to the Crons page, and names its class as `FEATURE`."""
