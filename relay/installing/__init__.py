"""Installs the outside runtimes. Their pins conflict with ours, so each is a folder of packages of its own."""
