"""What Clew offers to agents and to Hermes: the tool table, the plugin, schedules, and Build with Hermes."""
