"""Running the installation: one table of operations, which the CLI, the dashboard and the API all call."""
