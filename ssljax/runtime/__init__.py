"""The one boundary between the host and compiled programs: it pads, compiles, caches and runs."""
