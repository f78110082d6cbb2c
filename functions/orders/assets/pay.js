// The pay page works without this. It adds following the order, the countdown, copying, and moving on by itself.

/** About three hours of asking, at gaps that grow from two seconds to ten. */
const MAX_POLLS = 1200;

/**
 * @param {string} attribute
 * @returns {HTMLElement[]}
 */
function having(attribute) {
  return [...document.querySelectorAll(`[data-${attribute}]`)].filter((element) => element instanceof HTMLElement);
}

/**
 * Reloads the page when the order has moved on.
 * @param {HTMLElement} page
 * @returns {Promise<void>}
 */
async function follow(page) {
  for (let polls = 0; polls < MAX_POLLS; polls++) {
    await new Promise((resume) => setTimeout(resume, Math.min(2000 + polls * 50, 10_000)));
    if (document.hidden) continue;
    const reply = await fetch(page.dataset.follow ?? "", { signal: AbortSignal.timeout(10_000) }).catch(() => null);
    const order = (await reply?.json().catch(() => null))?.data;
    const state = order && `${order.status} ${order.payment_status} ${order.payment_in_progress} ${!!order.session}`;
    if (state && state !== page.dataset.state) return location.reload();
  }
}

/**
 * Counts from the server's figure, since the buyer's clock may be wrong.
 * @param {HTMLElement} timer
 * @returns {void}
 */
function countDown(timer) {
  const end = Date.now() + Number(timer.dataset.seconds) * 1000;
  const draw = () => {
    const left = Math.max(0, Math.round((end - Date.now()) / 1000));
    const parts = [Math.floor(left / 3600), Math.floor(left / 60) % 60, left % 60].slice(left < 3600 ? 1 : 0);
    timer.textContent = parts.map((part, place) => String(part).padStart(place ? 2 : 1, "0")).join(":");
    if (left > 0) setTimeout(draw, 1000);
  };
  draw();
}

/**
 * @param {HTMLElement} button
 * @returns {void}
 */
function offerCopy(button) {
  const [source, label] = [document.getElementById(button.dataset.copy ?? ""), button.textContent];
  button.hidden = !source;
  button.addEventListener("click", async () => {
    // Selected as well, for a browser that refuses the clipboard.
    if (source) getSelection()?.selectAllChildren(source);
    await navigator.clipboard.writeText(source?.textContent ?? "");
    button.textContent = button.dataset.done ?? label;
    setTimeout(() => (button.textContent = label), 2000);
  });
}

// Going back, or reloading, must not send the buyer away again.
const here = new URL(location.href);
const [arrival] = performance.getEntriesByType("navigation");
const wentBack = arrival instanceof PerformanceNavigationTiming && arrival.type === "back_forward";
here.searchParams.delete("go");
history.replaceState(null, "", here);

if (!wentBack) having("leave").forEach((link) => setTimeout(() => link.click(), Number(link.dataset.leave)));
having("follow").forEach(follow);
having("seconds").forEach(countDown);
having("copy").forEach(offerCopy);
