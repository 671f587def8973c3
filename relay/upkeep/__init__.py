"""What keeps an installation well for years: alerts and retention."""
