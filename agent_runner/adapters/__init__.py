"""Start each outside runtime in the sandbox, as an agent that speaks ACP on its standard input and output.

These alone in `agent_runner` import more than the standard library: each imports its own runtime's package.
"""
