"""Parts of the main window that are no page. Each module has `install(window)`, called after the first paint."""
