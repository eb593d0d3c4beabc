// All clusters of the account, side by side.
import {watch} from './api.js';
import {badge, empty, h, link, meter, notice, put, update} from './dom.js';
import {count, show} from './format.js';
import {heatmap} from './heatmap.js';
import {LIVE_METRICS, derive, total} from './nodes.js';

function panel({name, head}, signal) {
  const state = h('span'), body = h('.figures', empty('Asking…')), map = heatmap(name, () => 130, signal);
  const element = h('section.card.cluster',
    h('.head', h('h2', h('a', {href: link(name, 'overview')}, name)), h('span.dim.grow', head ?? 'this head'), state),
    body, map.element);
  return {name, element, show({status, error}) {
    const nodes = status?.nodes.map(derive) ?? [], sum = total(nodes);
    map.show([{nodes}], 'cpu_percent');
    put(state, badge(error ? 'unknown' : sum.up === sum.count ? 'up' : sum.up ? 'degraded' : 'down'));
    const figure = (label, value, below) => h('div', h('.dim', label), h('.big', value), below);
    update(body, error ? notice(error) : [
      figure('Nodes up', `${sum.up.toLocaleString('en')} / ${sum.count.toLocaleString('en')}`,
        sum.cores && h('.dim', count(sum.cores, 'core'))),
      figure('CPU', show('cpu_percent', sum.cpu_percent), meter(sum.cpu_percent, 'c0')),
      figure('Memory', show('mem_percent', sum.mem_percent), meter(sum.mem_percent, 'c1')),
    ]);
  }};
}

export function clustersView({clusters, signal}) {
  if (!clusters.length)
    return h('section.card.welcome', h('h1', 'No cluster yet'),
      h('p', 'Make one on the head, and then reload this page:'), h('pre', "beo bootstrap 'n[1-16]'"));
  const panels = clusters.map(cluster => panel(cluster, signal));
  watch(panels.map(one => one.name), LIVE_METRICS.filter(metric => /^(cpu|mem)_/.test(metric)), signal,
    report => panels.find(one => one.name === report.cluster).show(report));
  return h('.panels', panels.map(one => one.element));
}
