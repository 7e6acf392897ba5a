"""The API over a pipe, for a home on another machine."""
