"""Work that nobody waits for: schedules, the heartbeat and background jobs."""
