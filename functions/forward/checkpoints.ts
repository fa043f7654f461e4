import * as z from 'zod';
import { bodyOf, itemOf, type Table } from '../../shared/work/table.ts';

const schema = z.object({
  /** Every change up to this resourceVersion is on the work queue. */
  version: z.string().regex(/^\d+$/),
  shift: z.string(),
});

export type Checkpoint = z.infer<typeof schema>;

/** Far longer than any server keeps history. It clears the rows of streams that are no longer watched. */
export const FORWARDER_ROWS_KEPT_MS = 7 * 86_400_000;

/** One stream's checkpoint. The shift that claimed it last holds it, so no clocks are compared. */
export class CheckpointRow {
  private readonly id: string;

  constructor(
    private readonly table: Table,
    streamId: string,
  ) {
    this.id = `checkpoint/${streamId}`;
  }

  async read(): Promise<Checkpoint | undefined> {
    return bodyOf(await this.table.get(this.id), schema);
  }

  async claim(checkpoint: Checkpoint, now: number): Promise<void> {
    await this.put(checkpoint, now, false);
  }

  /** Resolves to false if another shift has claimed the row, or it is gone. */
  advance(checkpoint: Checkpoint, now: number): Promise<boolean> {
    return this.put(checkpoint, now, true);
  }

  private put(checkpoint: Checkpoint, now: number, onlyIfHeld: boolean): Promise<boolean> {
    const holder = { S: checkpoint.shift };
    const held = { ConditionExpression: 'holder = :holder', ExpressionAttributeValues: { ':holder': holder } };
    const item = itemOf(this.id, checkpoint, now + FORWARDER_ROWS_KEPT_MS, { holder });
    return this.table.put(item, onlyIfHeld ? held : undefined);
  }
}
