"""The local stack: a nats-server and the workers, under one supervisor."""
