"""The installed product: a prefix, the .deb, the wheel and the drop-in library."""
