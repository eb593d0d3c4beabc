// What the live views make of a status report.
import {h, link} from './dom.js';
import {duration, show} from './format.js';

export const LIVE_METRICS = ['cpu_percent', 'load1', 'mem_used_bytes', 'mem_total_bytes', 'net_rx_bytes_per_s',
  'net_tx_bytes_per_s', 'disk_fullest_percent', 'temperature_celsius', 'power_watts'];

const both = (a, b, combine) => a == null || b == null ? null : combine(a, b);

// Adds the figures that follow from others, to a node, a total or a point of history.
export function derive(row) {
  row.mem_percent = both(row.mem_used_bytes, row.mem_total_bytes || null, (used, all) => 100 * used / all);
  row.net_bytes_per_s = both(row.net_rx_bytes_per_s, row.net_tx_bytes_per_s, (a, b) => a + b);
  return row;
}

// Over the nodes that are up and have the figure; null if none does.
export function total(nodes) {
  const up = nodes.filter(node => node.state === 'up');
  const fold = (metric, combine, among = up) => {
    const values = among.map(node => node[metric]).filter(value => value != null);
    return values.length ? values.reduce(combine) : null;
  };
  const add = (a, b) => a + b, sum = {up: up.length, count: nodes.length};
  for (const metric of ['cores', ...LIVE_METRICS]) sum[metric] = fold(metric, add);
  sum.cpu_percent &&= sum.cpu_percent / up.filter(node => node.cpu_percent != null).length;
  sum.mem_total_bytes = fold('mem_total_bytes', add, up.filter(node => node.mem_used_bytes != null)) ?? sum.mem_total_bytes;
  sum.temperature_celsius = fold('temperature_celsius', (a, b) => Math.max(a, b));
  return derive(sum);
}

export function trouble(node) {
  if (node.note) return node.note;
  if (node.state === 'up') return (node.alerts ?? []).map(alert => alert.message).join('; ');
  if (node.state !== 'down') return 'state unknown';
  return node.age_s == null ? 'down' : `down, last seen ${duration(Math.round(node.age_s))} ago`;
}

// up, alert, down or unknown
export const health = node => node.state === 'up' && node.alerts?.length ? 'alert' : node.state;

export const nodeLink = (cluster, node) =>
  h('a.node', {href: link(cluster, 'history', {nodes: node.name})}, h('i.dot', {'data-state': health(node)}), node.name);

export function nodeTip(node) {
  const rows = {CPU: 'cpu_percent', Load: 'load1', Memory: 'mem_percent', Network: 'net_bytes_per_s',
    'Fullest disk': 'disk_fullest_percent', Temperature: 'temperature_celsius', Power: 'power_watts'};
  return [
    h('b', node.name),
    trouble(node) && h(health(node) === 'up' ? '.dim' : '.warning', trouble(node)),
    Object.entries(rows).filter(([, metric]) => node[metric] != null)
      .map(([label, metric]) => h('.pair', h('span', label), show(metric, node[metric]))),
  ];
}
