"""Agents that bring their own loop. They run wholly in the sandbox, and reach a model and our actions by the gate."""
