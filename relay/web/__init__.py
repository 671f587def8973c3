"""The set-up page, the dashboard and the management API. Only `switch.py` is imported until one of them is on.

A page is `templates/pages/NAME.html`, served at `/NAME`, and a line in `dashboard.NAVIGATION`. It extends
`layout.html` and fills the blocks `title`, `lead` and `main`. It has no inline script or style. In it:

- `read("operation", name=value)` runs a @reads operation, and `query` holds the address's parameters;
- `link(page=2)` is this address with these parameters changed, and `when`, `money`, `number` and `size` are filters;
- `ui` holds the macros of `templates/ui.html`. `{% call ui.form("operation", "Save", {"id": 3}) %}` around some
  `ui.field(...)` posts to `/do/operation`, and comes back with its sentence, or its error and what was typed.

With no database or relay, as in set-up: `app = pages.new_app()`, routes that return `pages.render(...)` or
`pages.perform(...)`, then `door = Door(app, "how to get a link")`, `door.link(origin)` and
`serving.serve(door, serving.listen(...))`. `tests/rig/browser.py` has the fixtures for tests.
"""
