"""Starting sandboxes, and calling tools in them."""
