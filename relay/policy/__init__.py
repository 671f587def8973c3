"""Allow, ask or deny: one decision for every action and every request that leaves a sandbox."""
