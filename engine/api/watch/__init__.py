"""The watch: `setup` installs and removes its job, and `passes` is what that job does."""
