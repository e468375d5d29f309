beat:
  queues: []
  tasks: []
workers:
  queues: [batchyard.batch, batchyard.cronjobs, batchyard.jobs, batchyard.quota, batchyard.rayclusters, batchyard.raycronjobs, batchyard.rayjobs, batchyard.ticks, batchyard.volcano-queues]
  tasks: [batchyard.probe, batchyard.tick, batchyard.turn]
