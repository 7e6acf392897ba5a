"""Running flows: plan, scheduler, pool, cache and run records."""
