"""What the commands share: connecting, reading manifests, finding objects and printing."""
