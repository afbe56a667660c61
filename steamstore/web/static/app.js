// Every page works without this file. It adds the theme switch, shortcuts and live updates.
const root = document.documentElement;
root.classList.add("js");

// Storage throws where the browser forbids it; the theme then lasts for one page.
try {
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
} catch {}

addEventListener("click", (event) => {
  if (!event.target.closest("[data-theme-switch]")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  try {
    if (root.dataset.theme === system) localStorage.removeItem("theme");
    else localStorage.theme = root.dataset.theme;
  } catch {}
});

// A banner that fails to load uncovers the placeholder behind it.
addEventListener("error", (event) => event.target.matches?.(".banner img") && event.target.remove(), true);

// Empty fields would only clutter the address.
addEventListener("formdata", (event) => {
  if (event.target.method !== "get") return;
  const filled = [...event.formData].filter(([, value]) => value !== "");
  for (const name of [...event.formData.keys()]) event.formData.delete(name);
  for (const [name, value] of filled) event.formData.append(name, value);
}, true);

addEventListener("focusin", async ({ target: { list } }) => {
  if (!list?.dataset.source || list.options.length) return;
  const response = await fetch(list.dataset.source);
  if (response.ok) list.replaceChildren(...(await response.json()).map((name) => new Option(name)));
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    document.querySelector("input[type=search]")?.focus();
  }
  // A chart is one stop for the Tab key; the arrows walk along it.
  if (event.target.matches(".chart .step")) {
    const steps = [...event.target.parentNode.children];
    const here = steps.indexOf(event.target);
    const next = steps[{ ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: steps.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }
});

// A second click while a form is on its way would send it twice.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - event.target.dataset.sentAt < 2000) event.preventDefault();
  else event.target.dataset.sentAt = event.timeStamp;
});

// Back restores a page as it was left: with filters typed but not applied, or with data after signing out.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.querySelectorAll("form:not([method=post])").forEach((form) => form.reset());
  if (!document.querySelector("[action='/sign-out']")) return;
  document.body.hidden = true;
  location.reload();
});

// The ticks on /similar go into the address, and into each link and form that leads to another view of the list.
function keepTicks(form) {
  const boxes = [...form.querySelectorAll("[type=checkbox]")];
  const ticked = boxes.filter((box) => box.checked);
  for (const box of boxes) {
    // Back resets the form, to these.
    box.defaultChecked = box.checked;
    box.disabled = !box.checked && ticked.length >= form.dataset.mostTicks;
  }
  form.querySelector("output").value = ticked.length;
  return ticked.map((box) => box.dataset.id).join() || "none";
}

addEventListener("change", ({ target: { form } }) => {
  if (!form?.dataset.mostTicks) return;
  const ticks = keepTicks(form);
  const withTicks = (address) => {
    const url = new URL(address);
    url.searchParams.set("tick", ticks);
    return url;
  };
  history.replaceState(null, "", withTicks(location.href));
  for (const link of document.querySelectorAll("main a")) {
    if (link.pathname === location.pathname) link.href = withTicks(link.href);
  }
  for (const other of document.forms) {
    if (new URL(other.action).pathname !== location.pathname) continue;
    other.elements.tick?.remove();
    other.append(Object.assign(document.createElement("input"), { type: "hidden", name: "tick", value: ticks }));
  }
});

function showNotice(name, cause) {
  for (const notice of document.querySelectorAll("[data-live-notice]")) {
    notice.hidden = notice.dataset.liveNotice !== name;
    notice.querySelector("span")?.replaceChildren(cause ?? "");
  }
}

// `data-live` is the seconds between updates, and 0 once nothing more will change.
async function keepFresh(region) {
  while (Number(region.dataset.live)) {
    await new Promise((resume) => setTimeout(resume, 1000 * region.dataset.live));
    // Replacing the region would take away the reader's selection or place.
    if (document.hidden || !getSelection().isCollapsed || region.querySelector(":focus-visible")) continue;
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
      if (response.status === 401) return showNotice("signed-out");
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!response.ok) {
        showNotice("refused", page.querySelector("[role=alert]").textContent);
        continue;
      }
      const fresh = page.querySelector("[data-live]");
      // The page has become another, as the first page does when the first products arrive.
      if (!fresh) return location.reload();
      region.dataset.live = fresh.dataset.live;
      // What the reader has typed or chosen outlasts the update.
      for (const field of region.querySelectorAll("[data-kept]")) {
        const twin = fresh.querySelector(`[data-kept][name="${field.name}"]`);
        if (twin) twin.value = field.value;
      }
      region.replaceChildren(...fresh.childNodes);
      showNotice(null);
    } catch {
      showNotice("silent");
    }
  }
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-live]").forEach(keepFresh);
  document.querySelectorAll("[data-most-ticks]").forEach(keepTicks);
  if (matchMedia("(min-width: 70rem)").matches) document.querySelector("details.filters")?.setAttribute("open", "");
});
