"""The set-up page, the dashboard and the management API. None of it is imported until it is on."""
