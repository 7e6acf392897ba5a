"""Everything in Clew that works without a screen."""

VERSION = "0.2.0"
