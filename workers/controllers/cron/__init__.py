"""The kinds that make a job for each tick of a schedule: RayCronJob and Volcano's CronJob."""
