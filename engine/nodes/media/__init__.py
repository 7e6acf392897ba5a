"""The presets that make pictures, video, speech and 3D models."""
