"""What keeps an installation well for years: alerts, retention, backups and upgrades."""
