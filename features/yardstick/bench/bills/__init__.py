"""What whole jobs cost in model tokens, and how the first request grows with what is installed."""
