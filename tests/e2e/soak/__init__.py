"""Every feature at once, for a long time, while each message is checked."""
