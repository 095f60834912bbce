// Live updates. Every page works without this: it only fetches the page again and applies the difference.
'use strict';
(() => {
  const PAUSE_MS = 2000;
  const TIMEOUT_MS = 15000;
  const NOTICE_MS = 6000;
  const toggle = document.getElementById('live');
  const stale = document.getElementById('stale');
  const main = document.querySelector('main');

  const address = new URL(location.href);
  address.username = address.password = ''; // fetch refuses an address that holds them
  if (address.searchParams.has('done')) {
    address.searchParams.delete('done');
    history.replaceState(null, '', address.pathname + address.search);
  }
  setTimeout(() => document.getElementById('notice')?.classList.add('spent'), NOTICE_MS);

  // Once a form is on its way, a second click sends nothing and no update moves its button.
  let leaving = false;
  document.addEventListener('submit', (event) => {
    if (event.target.method === 'post') {
      if (leaving) {
        event.preventDefault();
      }
      leaving = true;
      setTimeout(() => (leaving = false), TIMEOUT_MS);
    }
  });
  addEventListener('pageshow', () => (leaving = false));
  if (!toggle) {
    return;
  }

  let live = true;
  toggle.hidden = false;
  toggle.addEventListener('click', () => {
    live = !live;
    toggle.setAttribute('aria-pressed', String(live));
  });

  // Changes nodes in place, so that focus, selection, typed text and open traces survive.
  function update(node, fresh) {
    if (node.isEqualNode(fresh)) {
      return;
    }
    // A button is replaced, never reused, so that Enter cannot land on an action that took its place.
    const otherAction = node.nodeName === 'FORM' && node.getAttribute('action') !== fresh.getAttribute?.('action');
    if (node.nodeName !== fresh.nodeName || node.id !== fresh.id || otherAction) {
      node.replaceWith(fresh);
    } else if (node.nodeType !== Node.ELEMENT_NODE) {
      node.nodeValue = fresh.nodeValue;
    } else {
      updateAttributes(node, fresh);
      const children = [...node.childNodes];
      const wanted = [...fresh.childNodes];
      wanted.forEach((child, i) => (children[i] ? update(children[i], child) : node.append(child)));
      children.slice(wanted.length).forEach((child) => child.remove());
    }
  }

  function updateAttributes(node, fresh) {
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name !== 'open' && value !== node.getAttribute(name)) {
        value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
      }
    }
  }

  async function refresh() {
    try {
      const response = await fetch(address, { redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS) });
      const page = new DOMParser().parseFromString(await response.text(), 'text/html');
      const fresh = page.querySelector('main');
      if (fresh && response.status < 500) {
        if (!leaving) {
          update(main, fresh);
          document.title = page.title;
        }
        return true;
      }
      return main.querySelector('#down') !== null;
    } catch {
      return false;
    }
  }

  let readAt = new Date();
  function mark(current) {
    readAt = current ? new Date() : readAt;
    document.getElementById('since').textContent = `it is from ${readAt.toLocaleTimeString()}.`;
    stale.hidden = current;
    toggle.textContent = current ? 'Live' : 'Stale';
    document.body.classList.toggle('stale', !current);
  }

  async function tick() {
    const began = performance.now();
    if (live && !leaving && !document.hidden) {
      mark(await refresh());
    }
    // A slow page is fetched less often, to spare the database.
    setTimeout(tick, Math.min(TIMEOUT_MS, Math.max(PAUSE_MS, 10 * (performance.now() - began))));
  }
  setTimeout(tick, PAUSE_MS / 2);
})();
