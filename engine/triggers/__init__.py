"""What starts a flow by itself: schedules, webhook routes and detached runs."""
