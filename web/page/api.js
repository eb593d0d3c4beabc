// The server's API. The token is kept in sessionStorage, which unlike a cookie belongs to this
// port and this tab alone.

const RETRY_MS = 3000;

export const hasToken = () => Boolean(sessionStorage.getItem('token'));
export const keepToken = token => sessionStorage.setItem('token', token);

export async function request(path, parameters = {}, options = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const headers = {Authorization: `Bearer ${sessionStorage.getItem('token')}`};
  const response = await fetch(`/api/${path}?${query}`, {...options, headers}).catch(error => {
    throw options.signal?.aborted ? error : new Error('The server does not answer. Is beo serve running, and the tunnel open?');
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event('refused'));
  throw Object.assign(new Error((await response.json()).error), {status: response.status});
}

export const get = async (path, parameters, signal) => (await request(path, parameters, {signal})).json();
export const send = async (method, path, body) => (await request(path, {}, {method, body})).json();

export async function readText(path, parameters, signal, ontext) {
  const response = await request(path, parameters, {signal});
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece; !(piece = await reader.read()).done;) ontext(piece.value);
}

// Calls work until signal aborts or work returns false, with a pause between calls: longer after a
// slow one, and for as long as the tab is hidden.
export async function repeat(signal, pauseMs, work, onerror) {
  while (!signal.aborted) {
    const began = performance.now();
    try {
      if (await work() === false) return;
    } catch (error) {
      if (!signal.aborted) onerror(error);
    }
    const pause = Math.max(pauseMs, Math.min(30000, 3 * (performance.now() - began)));
    await new Promise(resolve => setTimeout(resolve, pause));
    await shown();
  }
}

const shown = () => document.hidden &&
  new Promise(resolve => document.addEventListener('visibilitychange', resolve, {once: true}));

// Calls onreport with {cluster, status} or {cluster, error} as each cluster speaks. One connection
// serves all: a browser has only six, which clusters that do not answer would otherwise hold.
export async function watch(clusters, metrics, signal, onreport) {
  while (!signal.aborted) {
    const pause = new AbortController(), stop = () => pause.abort();
    signal.addEventListener('abort', stop, {signal: pause.signal});
    document.addEventListener('visibilitychange', stop, {signal: pause.signal});
    let rest = '';
    await readText('status', {cluster: clusters.join(), metric: metrics.join()}, pause.signal, text => {
      const lines = text.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const report of lines.map(line => JSON.parse(line))) {
        dispatchEvent(new CustomEvent('pulse', {detail: true}));
        onreport(report);
      }
    }).catch(async error => {
      if (pause.signal.aborted) return;
      dispatchEvent(new CustomEvent('pulse', {detail: false}));
      const text = error instanceof TypeError ? 'The connection to the server was lost.' : error.message;
      clusters.forEach(cluster => onreport({cluster, error: text}));
      await new Promise(resolve => setTimeout(resolve, RETRY_MS));
    });
    stop();
    await shown();
  }
}
