"""What the end-to-end tests share: real brokers, real clients, and ways to wait for them."""
