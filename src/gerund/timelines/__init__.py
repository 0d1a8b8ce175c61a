"""When each action happens."""
