"""What the pages that draw a job, a route or a skill as a pipeline of cards have in common."""
