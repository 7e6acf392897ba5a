"""What the demo home needs besides its files. Each module has `fill(folder, now)`, called in the order of names."""
