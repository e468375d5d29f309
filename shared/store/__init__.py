"""What lives in Redis: the object cache, mailboxes, leases and timers."""
