"""Source that runs in Hermes' interpreter. It uses relative imports, since Clew is not installed there.

A bridge method `module.function` is a function of this package marked with `@method`.
"""
