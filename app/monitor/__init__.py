"""The window for a second screen, the tray icon and the notifications."""
