// One Lambda instance: loads the handler from the working folder, and runs one event at a time.
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';

const [file, exported] = process.env._HANDLER.split('.');
const loadingSince = performance.now();
const handler = (await import(pathToFileURL(`${file}.mjs`).href))[exported];
const loadMs = performance.now() - loadingSince;

// The kernel's own maximum starts at the size of the process that forked this one.
let peakMb = 0;
function samplePeakMb() {
  peakMb = Math.max(peakMb, process.memoryUsage.rss() / 2 ** 20);
  return peakMb;
}
setInterval(samplePeakMb, 100);

process.on('disconnect', () => process.exit());
process.on('message', async ({ event, timeoutMs }) => {
  const startedAt = Date.now();
  const context = { awsRequestId: randomUUID(), getRemainingTimeInMillis: () => startedAt + timeoutMs - Date.now() };
  const outcome = await handler(event, context).then(
    (result) => ({ result }),
    (error) => ({ error: String(error) }),
  );
  process.send({
    ...outcome,
    loadMs,
    durationMs: Date.now() - startedAt,
    peakMb: samplePeakMb(),
  });
});
process.send('ready');
