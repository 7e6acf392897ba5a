"""One package per page. `app/cli/main_window.py` lists them."""
