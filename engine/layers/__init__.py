"""Writable copies of skills that still take their source's updates: snapshots, three-way merge, publishing."""
