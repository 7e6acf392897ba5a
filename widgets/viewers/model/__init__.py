"""The glb viewer: `loading` reads a model, `stage` draws it on a thread of its own, and `view` shows the frames."""
