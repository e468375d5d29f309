def mentions(client, text):
    """The names of everything in Redis that holds `text`, in its name or its contents."""
    readers = {
        "string": client.get,
        "hash": client.hgetall,
        "set": client.smembers,
        "zset": lambda name: client.zrange(name, 0, -1),
        "list": lambda name: client.lrange(name, 0, -1),
        "none": lambda name: "",
    }
    return [
        name
        for name in client.scan_iter(count=1000)
        if text in name or text in str(readers[client.type(name)](name))
    ]
