"""What Read file, Write file and List files do, and the formats that they know."""
