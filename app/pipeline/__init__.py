"""What the pages that draw a job, a route or a skill as a thread of cards have in common."""
