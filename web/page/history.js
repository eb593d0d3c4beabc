// Graphs of the past, for the whole cluster or some nodes.
import {get, repeat} from './api.js';
import {chart} from './chart.js';
import {card, choice, h, link, notice, put, save} from './dom.js';
import {count, show} from './format.js';

const SPANS = {'10m': '10 min', '1h': 'Hour', '1d': 'Day', '7d': 'Week', '30d': 'Month', '1y': 'Year'};
const MOST_LINES = 8, POINTS = 360;

// With a line for each node, a graph shows only its first metric.
const GRAPHS = [
  ['CPU', {cpu_percent: 'busy', cpu_iowait_percent: 'waiting for I/O'}],
  ['Memory', {mem_used_bytes: 'used', mem_total_bytes: 'installed'}],
  ['Network', {net_rx_bytes_per_s: 'in', net_tx_bytes_per_s: 'out'}],
  ['Load', {load1: '1 minute'}],
  ['Disk', {disk_write_bytes_per_s: 'written', disk_read_bytes_per_s: 'read'}],
  ['Temperature', {temperature_celsius: 'hottest'}],
];

function seriesOf(report, metrics) {
  const line = (node, metric, label, at) => ({label, color: `c${at}`, points: node.points.map(point => [point.time, point[metric]])});
  const [[first, label]] = Object.entries(metrics);
  return report.nodes.length > 1
    ? report.nodes.map((node, at) => line(node, first, Object.keys(metrics).length > 1 ? `${node.name} ${label}` : node.name, at))
    : Object.entries(metrics).map(([metric, text], at) => line(report.nodes[0], metric, text, at));
}

function csv(report, metrics) {
  const rows = report.nodes.flatMap(node => node.points.map(point => [point.time, node.name, ...metrics.map(metric => point[metric])]));
  return new Blob([[['time', 'node', ...metrics], ...rows].map(row => `${row.join()}\n`).join('')], {type: 'text/csv'});
}

function describe(nodes) {
  if (nodes.length > 1) return nodes.length > MOST_LINES ? `${count(nodes.length, 'node')} together` : count(nodes.length, 'node');
  const [{name, address, cores, mem_total_bytes: memory, arch, release}] = nodes;
  return [name, address, cores && count(cores, 'core'), memory && show('_bytes', memory), arch, release].filter(Boolean).join(' · ');
}

export function historyView({cluster, remote, parameters, signal}) {
  const {nodes = '', since = '1h', metric = ''} = parameters, base = `clusters/${cluster}`;
  const go = change => location.assign(link(cluster, 'history', {nodes, since, metric, ...change}));
  const graphs = [...metric ? [[metric, {[metric]: metric}]] : [], ...GRAPHS]
    .map(([title, metrics]) => ({title, metrics, ...chart(title === metric ? 260 : 190, signal)}));
  const metrics = [...new Set(graphs.flatMap(graph => Object.keys(graph.metrics)))];
  const problem = h('div'), subject = h('span.dim.grow'), download = h('button', {disabled: true}, 'CSV');
  const picker = h('select', {'aria-label': 'Another metric', onchange: () => go({metric: picker.value})},
    h('option', {value: ''}, 'Another metric…'));
  const grid = h('.graphs', graphs.map(graph => card(graph.title, null, graph.element)));
  grid.firstChild.classList.toggle('wide', Boolean(metric));

  let chosen;
  repeat(signal, remote ? 60000 : since === '10m' ? 5000 : 20000, async () => {
    // A removed node has history, but is not in the inventory.
    chosen ??= await get(`${base}/nodes`, {nodes}, signal).then(inventory => inventory.nodes, () => null);
    put(subject, chosen && describe(chosen));
    const total = !chosen || chosen.length > MOST_LINES;
    const report = await get(`${base}/history`, {nodes, since, total, metric: metrics.join(), points: POINTS}, signal);
    put(problem);
    grid.hidden = download.disabled = false;
    download.onclick = () => save(csv(report, metrics), `${cluster}-${since}.csv`);
    for (const graph of graphs) graph.show(Object.keys(graph.metrics)[0], seriesOf(report, graph.metrics));
    if (picker.length > 1) return;
    const known = await get(`${base}/metrics`, {}, signal);
    picker.append(...known.metrics.map(({name, meaning}) => h('option', {selected: name === metric, title: meaning}, name)));
  }, error => {
    put(problem, notice(error.message));
    grid.hidden = download.disabled = true;
  });
  return [
    h('.tools', choice('Span', SPANS, since, value => go({since: value})),
      h('input', {type: 'search', value: nodes, placeholder: 'All nodes, or n[1-4], @gpu', 'aria-label': 'Nodes',
        onchange: event => go({nodes: event.target.value.trim()})}),
      subject, picker, download),
    problem, grid];
}
