"""The journal of changes to jobs, routes and their scripts, whoever made them."""
