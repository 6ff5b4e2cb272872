// Keeps a request's page in step with the request. Every page works without it.
"use strict";

const PAUSE = 1000, LONGEST_PAUSE = 15000;

// As the server sent them, so that a part in which somebody is typing is left alone until it has news.
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

async function refresh() {
  const answer = await fetch(location.href);
  if (!answer.ok || answer.redirected) throw new Error("the page cannot be had");
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const before = document.getElementById("status").textContent;
  for (const part of page.querySelectorAll("[data-live]")) {
    if (served.get(part.id) === part.outerHTML) continue;
    served.set(part.id, part.outerHTML);
    const old = document.getElementById(part.id), focused = document.activeElement, hadFocus = old.contains(focused);
    old.replaceWith(part);
    if (hadFocus) (document.getElementById(focused.id) ?? part).focus({ preventScroll: true });
  }
  const after = document.getElementById("status").textContent;
  if (after !== before) document.getElementById("news").textContent = `The request is now: ${after}`;
}

async function follow(pause) {
  const { progress, revision } = document.getElementById("heading")?.dataset ?? {};
  if (!progress) return;
  try {
    if (!document.hidden) {
      const answer = await fetch(progress);
      if (answer.status === 401 || answer.status === 403) return location.reload();
      if ((await answer.json()).revision !== revision) await refresh();
    }
    pause = PAUSE;
  } catch {
    pause = Math.min(2 * pause, LONGEST_PAUSE);
  }
  setTimeout(follow, pause, pause);
}

setTimeout(follow, PAUSE / 2, PAUSE);
