"""Running flows: planning, scheduling, resuming, the cache and pins."""
