// The pages work without this. It asks before a form that destroys, and keeps a live part fresh.
addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const live = document.querySelector("[data-live]");
async function refresh() {
  if (!document.hidden && getSelection().isCollapsed) {
    const reply = await fetch(location.href).catch(() => null);
    if (reply?.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(reply?.ok ? await reply.text() : "", "text/html");
    const fresh = page.querySelector("[data-live]");
    if (fresh && !fresh.isEqualNode(live)) live.replaceChildren(...fresh.childNodes);
  }
  setTimeout(refresh, 2000);
}
if (live) setTimeout(refresh, 2000);
