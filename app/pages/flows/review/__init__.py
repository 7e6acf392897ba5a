"""Looking back: a flow's past runs and its versions, each over the whole page."""
