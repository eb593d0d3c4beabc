// Every node as a cell, coloured by one metric.
import {watch} from './api.js';
import {choice, h, notice, put, remember, update} from './dom.js';
import {count, show} from './format.js';
import {heatmap, range} from './heatmap.js';
import {LIVE_METRICS, derive} from './nodes.js';

const METRICS = {cpu_percent: 'CPU', mem_percent: 'Memory', load1: 'Load', net_bytes_per_s: 'Network',
  disk_fullest_percent: 'Disk', temperature_celsius: 'Temperature', power_watts: 'Power'};
const GROUPINGS = {switch: 'By switch', groups: 'By group', none: 'In order'};

function grouped(nodes, by) {
  const groups = new Map();
  for (const node of nodes) {
    const name = [node[by] ?? []].flat().join(', ');
    if (!groups.has(name)) groups.set(name, {name, nodes: []});
    groups.get(name).nodes.push(node);
  }
  if (groups.size > 1 && groups.has('')) groups.get('').name = 'others';
  return [...groups.values()];
}

export function mapView({cluster, parameters, signal}) {
  let metric = Object.hasOwn(METRICS, parameters.metric) ? parameters.metric : 'cpu_percent';
  let by = Object.hasOwn(GROUPINGS, parameters.by) ? parameters.by : 'switch';
  let nodes = [];
  const problem = h('div'), key = h('.key', 'Asking…'), map = heatmap(cluster, () => innerHeight - 210, signal);
  function draw() {
    const [low, high] = range(metric, nodes);
    map.show(grouped(nodes, by), metric);
    put(key, h('span.grow', nodes.length ? count(nodes.length, 'node') : ''),
      h('span', show(metric, low), h('i.ramp'), show(metric, high)),
      ['alert', 'down', 'unknown'].map(state => h('span', h('i.dot', {'data-state': state}), state)));
  }
  const change = () => (remember(cluster, 'map', {metric, by}), draw());
  watch([cluster], LIVE_METRICS, signal, ({status, error}) => {
    update(problem, error ? notice(error) : null);
    nodes = status?.nodes.map(derive) ?? [];
    draw();
  });
  return [problem,
    h('.tools', choice('Metric', METRICS, metric, value => (metric = value, change())), h('span.grow'),
      choice('Arrangement', GROUPINGS, by, value => (by = value, change()))),
    h('section.card', key, map.element)];
}
