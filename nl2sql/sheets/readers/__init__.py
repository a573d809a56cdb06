"""Each format's reader. All give a `Grid`."""
