// Recall's latency, from the histogram in the gateway's metrics.

const BUCKET = /^memlane_request_seconds_bucket\{(.*operation="recall".*)\} (\S+)$/gm;

/** Counts of requests by how long they took, and the bounds that half and 95% of them kept. */
export function latency(metrics) {
  const buckets = [...metrics.matchAll(BUCKET)].map(([, labels, upTo]) => ({
    bound: Number(labels.match(/le="([^"]+)"/)[1].replace("Inf", "Infinity")) * 1000,
    upTo: Number(upTo),
  }));
  const total = buckets.at(-1)?.upTo ?? 0;
  const time = (bound) => (bound < 1000 ? `${+bound.toFixed(1)} ms` : `${bound / 1000} s`);
  const name = ({ bound }, index) =>
    bound === Infinity ? `> ${time(buckets[index - 1].bound)}` : `≤ ${time(bound)}`;
  const labels = buckets.map(name);
  const within = (share) => labels[buckets.findIndex(({ upTo }) => upTo >= share * total)];
  const values = buckets.map(({ upTo }, index) => upTo - (buckets[index - 1]?.upTo ?? 0));
  return { labels, values, median: within(0.5), p95: within(0.95) };
}
