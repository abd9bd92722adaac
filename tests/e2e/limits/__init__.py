"""Each documented limit, tried at its value and just past it, under a cap on memory."""
