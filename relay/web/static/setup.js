// Set-up works without this. It saves typing, and notices the claim.
const field = (name) => document.querySelector(`main [name=${name}]`);

const usual = document.querySelector("#usual");
function fitToProvider() {
  const provider = field("provider").value, address = usual.getAttribute(`data-at-${provider}`);
  field("url").closest(".field").hidden = field("url").disabled = !address;
  field("url").placeholder = address ?? "";
  field("key").placeholder = address ? "Only if the server wants one" : "";
  field("model").required = provider !== usual.dataset.provider;
  field("model").placeholder = field("model").required ? "" : usual.dataset.model;
}
if (usual) {
  field("provider").addEventListener("change", fitToProvider);
  fitToProvider();
}

const zone = field("zone"), here = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && !zone.querySelector("[selected]")) {
  // A browser may know a zone by its former name, such as Asia/Calcutta.
  const asKnownHere = (timeZone) => {
    try { return Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone; } catch { return ""; }
  };
  const names = [...zone.options].map((option) => option.value);
  zone.value = names.includes(here) ? here : names.find((name) => asKnownHere(name) === here) ?? "UTC";
}

addEventListener("submit", ({ submitter }) => submitter?.append("…"));

const sign = document.querySelector("[data-sign]")?.dataset.sign;
async function watch() {
  const reply = await fetch("/sign").catch(() => null);
  if (reply && (await reply.text()) !== sign) location.reload();
  else setTimeout(watch, 1000);
}
if (sign) watch();
if (document.querySelector("#finished")) addEventListener("load", () => fetch("/sign").catch(() => null));
