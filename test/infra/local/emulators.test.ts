import { once } from 'node:events';
import { request } from 'node:http';
import { ListTablesCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createTable, emulatorClients, startEmulators } from '../../../infra/local/emulators.ts';
import { TABLE } from '../../../shared/work/definition.ts';

/** What would end `windlass run`, whose process the emulators share. */
function uncaughtErrors() {
  const errors = [];
  const collect = (error) => errors.push(error);
  process.on('uncaughtExceptionMonitor', collect);
  onTestFinished(() => void process.off('uncaughtExceptionMonitor', collect));
  return errors;
}

describe('the emulators', () => {
  it('close while writes are under way', async () => {
    const errors = uncaughtErrors();
    const emulators = await startEmulators();
    const { dynamoDb } = emulatorClients(emulators);
    await createTable(dynamoDb, 'windlass');
    const Item = { [TABLE.partitionKey]: { S: 'web' } };
    // Writes to one row wait for each other, so most are still to come when the first is answered.
    const writes = Array.from({ length: 40 }, () => dynamoDb.send(new PutItemCommand({ TableName: 'windlass', Item })));
    const ended = Promise.allSettled(writes);
    await Promise.race(writes);
    await emulators.close();
    expect((await ended).map(({ status }) => status)).toContain('rejected');
    expect(errors).toEqual([]);
  });

  it.each(['dynamoDb', 'sqs'])('outlive a client of %s that hangs up in the middle of a request', async (service) => {
    const errors = uncaughtErrors();
    const emulators = await startEmulators();
    const headers = { expect: '100-continue', 'content-length': 100, 'content-type': 'application/x-amz-json-1.0' };
    const halfSent = request(emulators.endpoints[service], { method: 'POST', headers });
    await once(halfSent, 'continue');
    await once(halfSent.destroy(), 'error');
    const { TableNames } = await emulatorClients(emulators).dynamoDb.send(new ListTablesCommand());
    await emulators.close();
    expect(TableNames).toEqual([]);
    expect(errors).toEqual([]);
  });
});
