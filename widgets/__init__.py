"""Reusable Qt parts: plain data in, signals out."""
