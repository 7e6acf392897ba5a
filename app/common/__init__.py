"""What every part of the window uses: actions, background work and events."""
