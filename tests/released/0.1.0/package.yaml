extras: [dev, ray]
name: [batchyard]
programs: [batchyard]
