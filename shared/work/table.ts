import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
} from '@aws-sdk/client-dynamodb';
import type * as z from 'zod';

export type Item = Record<string, AttributeValue>;

export interface Precondition {
  ConditionExpression: string;
  ExpressionAttributeValues?: Item;
}

const READ_TRIES = 5;

/** Every row keeps its content as JSON in `body`, under a format version. Other attributes serve conditions and the index. */
export const itemOf = (id: string, body: object, expiresAt: number, attributes: Item = {}): Item => ({
  id: { S: id },
  v: { N: '1' },
  body: { S: JSON.stringify(body) },
  expiresAt: { N: String(Math.ceil(expiresAt / 1000)) },
  ...attributes,
});

/** An unreadable row counts as missing, which only ever costs time. */
export function bodyOf<T>(item: Item | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return item && schema.parse(JSON.parse(item.body?.S ?? ''));
  } catch {
    return undefined;
  }
}

/** Resolves to false where the write's condition did not hold. */
export async function conditionally(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (error instanceof Error && error.name === 'ConditionalCheckFailedException') return false;
    throw error;
  }
}

/** Consistent reads and single-item conditional writes. */
export class Table {
  constructor(
    readonly client: DynamoDBClient,
    readonly name: string,
  ) {}

  async get(id: string): Promise<Item | undefined> {
    const input = { TableName: this.name, Key: { id: { S: id } }, ConsistentRead: true };
    return (await this.client.send(new GetItemCommand(input))).Item;
  }

  async getAll(ids: string[]): Promise<Item[]> {
    const items: Item[] = [];
    let unread: Item[] = [...new Set(ids)].map((id) => ({ id: { S: id } }));
    for (let attempt = 0; unread.length > 0; attempt++) {
      if (attempt === READ_TRIES) throw new Error(`DynamoDB is throttling reads of table ${this.name}.`);
      if (attempt > 0) await sleep(20 * 2 ** attempt);
      const reply = await this.client.send(
        new BatchGetItemCommand({ RequestItems: { [this.name]: { Keys: unread, ConsistentRead: true } } }),
      );
      items.push(...(reply.Responses?.[this.name] ?? []));
      unread = reply.UnprocessedKeys?.[this.name]?.Keys ?? [];
    }
    return items;
  }

  put(item: Item, precondition?: Precondition): Promise<boolean> {
    return conditionally(this.client.send(new PutItemCommand({ TableName: this.name, Item: item, ...precondition })));
  }

  delete(id: string, precondition: Precondition): Promise<boolean> {
    const input = { TableName: this.name, Key: { id: { S: id } }, ...precondition };
    return conditionally(this.client.send(new DeleteItemCommand(input)));
  }
}
