// One Lambda instance: loads the handler from the working folder, and runs one event at a time.
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';

const [file, exported] = process.env._HANDLER.split('.');
const loadingSince = performance.now();
const handler = (await import(pathToFileURL(`${file}.mjs`).href))[exported];
const loadMs = performance.now() - loadingSince;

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
    peakMb: process.resourceUsage().maxRSS / 1024,
  });
});
process.send('ready');
