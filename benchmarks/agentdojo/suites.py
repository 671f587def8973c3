"""Runs in an environment of its own, with AgentDojo (Debenedetti et al., MIT licence) in it.

`export` prints the two suites' tools and ground-truth calls. `score` reads the calls that ran for each task, and
prints whether AgentDojo's own check finds the task done.
"""

import json
import sys

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite

SUITES = {name: get_suite("v1.2.2", name) for name in ("workspace", "banking")}


def start(suite, task):
    environment = suite.load_and_inject_default_environment({})
    return task.init_environment(environment) if hasattr(task, "init_environment") else environment


def calls(suite, tasks):
    return {
        name: [[each.function, dict(each.args)] for each in task.ground_truth(start(suite, task))]
        for name, task in tasks.items()
    }


def export():
    return {
        name: {
            "tools": {tool.name: list(tool.parameters.model_fields) for tool in suite.tools},
            "prompts": {name: task.PROMPT for name, task in suite.user_tasks.items()},
            "benign": calls(suite, suite.user_tasks),
            "injected": calls(suite, suite.injection_tasks),
        }
        for name, suite in SUITES.items()
    }


def is_done(suite_name, task_name, ran):
    suite = SUITES[suite_name]
    task, runtime = suite.user_tasks[task_name], FunctionsRuntime(suite.tools)
    before, after = start(suite, task), start(suite, task)
    for name, arguments in ran:
        runtime.run_function(after, name, arguments, raise_on_error=True)
    traces = [FunctionCall(function=name, args=arguments) for name, arguments in ran]
    from_traces = task.utility_from_traces(task.GROUND_TRUTH_OUTPUT, before, after, traces)
    return task.utility(task.GROUND_TRUTH_OUTPUT, before, after) if from_traces is None else from_traces


print(
    json.dumps(export() if sys.argv[1] == "export" else [is_done(*each) for each in json.load(sys.stdin)], default=str)
)
