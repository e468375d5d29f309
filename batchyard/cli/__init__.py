"""The command line: `commands/` declares the flags, and each command has a module or a folder."""
