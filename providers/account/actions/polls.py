"""Polls, quizzes and checklists."""

import json
from typing import Annotated, Any, Self

from pydantic import Field, model_validator
from telethon import functions, types

from providers.account import messages, views
from providers.account.client import Account
from providers.account.messages import Post
from providers.account.params import InChat, Int, OneMessage
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

from .reading import Thread

Option = Annotated[str, Field(min_length=1, max_length=100)]
Tasks = Annotated[list[Annotated[str, Field(min_length=1, max_length=200)]], Field(min_length=1, max_length=30)]


class Poll(InChat):
    question: str = Field(min_length=1, max_length=255)
    options: list[Option] = Field(min_length=2, max_length=10)
    multiple_choice: bool = False
    quiz: bool = False
    correct_option: Int | None = Field(None, description="Of a quiz, counted from 0")
    solution: str | None = Field(None, max_length=200, description="A quiz's explanation")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.quiz and (self.multiple_choice or self.correct_option not in range(len(self.options))):
            raise ValueError("a quiz needs a correct_option among its options, counted from 0, and no multiple_choice")
        if not self.quiz and (self.correct_option is not None or self.solution):
            raise ValueError("correct_option and solution are only for a quiz")
        return self


class Vote(OneMessage):
    options: list[Int] = Field(min_length=1, max_length=10, description="Counted from 0")


class Checklist(Post):
    title: str = Field(min_length=1, max_length=255)
    tasks: Tasks
    others_can_append: bool = False
    others_can_complete: bool = False


class MoreTasks(OneMessage):
    tasks: Tasks


class Ticks(OneMessage):
    task_ids: list[Int] = Field(min_length=1, max_length=30)
    done: bool = True


def _text(text: str) -> Any:
    return types.TextWithEntities(text, [])


def _items(tasks: list[str], first: int) -> list[Any]:
    return [types.TodoItem(number, _text(each)) for number, each in enumerate(tasks, first)]


async def _chosen(account: Account, given: Vote) -> tuple[Any, list[Any]]:
    poll = (await messages.one(account, given, "poll")).media.poll
    if len(given.options) > 1 and not poll.multiple_choice:
        raise CodedError("invalid_argument", "That poll takes one answer.")
    return poll, [messages.pick(poll.answers, each, "option") for each in given.options]


async def _ballot(account: Account, given: Vote) -> str:
    poll, answers = await _chosen(account, given)
    return json.dumps({poll.question.text: [each.text.text for each in answers]}, ensure_ascii=False)


@action(
    "action",
    "poll create CHAT QUESTION OPTIONS",
    route="POST /api/polls",
    teleton="create_poll create_quiz",
    tlgr="poll.create",
)
async def create_poll(account: Account, given: Poll) -> Json:
    """Start a poll or a quiz in a chat."""
    answers = [types.PollAnswer(_text(each), b"%d" % number) for number, each in enumerate(given.options)]
    poll = types.Poll(0, _text(given.question), answers, 0, multiple_choice=given.multiple_choice, quiz=given.quiz)
    media = types.InputMediaPoll(poll, [given.correct_option] if given.quiz else None)
    if given.solution:
        media.solution, media.solution_entities = given.solution, []
    return await messages.post(account, given, media)


@action(
    "action",
    "poll vote CHAT MESSAGE_ID OPTIONS",
    route="POST /api/polls/{message_id}/vote",
    tlgr="poll.vote",
    settle=_ballot,
)
async def vote_poll(account: Account, given: Vote) -> Json:
    """Vote in a poll, or answer a quiz."""
    peer, (_, answers) = await account.peer(given.chat), await _chosen(account, given)
    await account(functions.messages.SendVoteRequest(peer, given.message_id, [each.option for each in answers]))
    return {"voted": [each.text.text for each in answers]}


@action("read", "poll get CHAT MESSAGE_ID", route="GET /api/polls/{message_id}/results", tlgr="poll.get")
async def get_poll_results(account: Account, given: OneMessage) -> Json:
    """Get a poll's question, options and results."""
    return views.poll((await messages.one(account, given, "poll")).media)


@action("read", "poll voter list CHAT MESSAGE_ID", tlgr="poll.voter.list")
async def get_poll_voters(account: Account, given: Thread) -> Json:
    """List who voted for what in a poll that is not anonymous."""
    answers = (await messages.one(account, given, "poll")).media.poll.answers
    peer, [offset] = await account.peer(given.chat), views.position(given, "")
    found = await account(
        functions.messages.GetPollVotesRequest(peer, given.message_id, given.limit, None, offset or None)
    )

    def show(vote: Any) -> Json:
        chosen = getattr(vote, "options", None) or [getattr(vote, "option", None)]
        return {
            "voter_id": views.peer_id(vote.peer),
            "options": [it.text.text for it in answers if it.option in chosen],
        }

    return views.listed(list(map(show, found.votes)), *filter(None, [found.next_offset]))


@action("action", "poll close CHAT MESSAGE_ID", tlgr="poll.close")
async def close_poll(account: Account, given: OneMessage) -> Json:
    """Close a poll that the account started, for good."""
    peer, poll = await account.peer(given.chat), (await messages.one(account, given, "poll")).media.poll
    poll.closed = True
    await account(functions.messages.EditMessageRequest(peer, given.message_id, media=types.InputMediaPoll(poll)))
    return {"closed": True}


@action("action", "todo create CHAT TITLE TASKS", tlgr="todo.create")
async def create_checklist(account: Account, given: Checklist) -> Json:
    """Send a checklist, a to-do list, which takes Telegram Premium."""
    todo = types.TodoList(
        _text(given.title), _items(given.tasks, 1), given.others_can_append, given.others_can_complete
    )
    return await messages.post(account, given, types.InputMediaTodo(todo))


@action("action", "todo add CHAT MESSAGE_ID TASKS", tlgr="todo.add")
async def add_checklist_tasks(account: Account, given: MoreTasks) -> Json:
    """Add tasks to a checklist, a to-do list."""
    peer, todo = await account.peer(given.chat), (await messages.one(account, given, "todo")).media.todo
    items = _items(given.tasks, max(each.id for each in todo.list) + 1)
    await account(functions.messages.AppendTodoListRequest(peer, given.message_id, items))
    return {"task_ids": [each.id for each in items]}


@action("action", "todo toggle CHAT MESSAGE_ID TASK_IDS", tlgr="todo.toggle")
async def tick_checklist_tasks(account: Account, given: Ticks) -> Json:
    """Mark tasks of a checklist, a to-do list, as done or as not done."""
    peer, lists = await account.peer(given.chat), (given.task_ids, []) if given.done else ([], given.task_ids)
    await account(functions.messages.ToggleTodoCompletedRequest(peer, given.message_id, *lists))
    return {"task_ids": given.task_ids, "done": given.done}
