import { setTimeout } from 'node:timers/promises';

export type Sleep = (ms: number) => Promise<unknown>;

export interface WaitOptions {
  readonly limitSeconds: number;
  readonly firstPauseSeconds: number;
  /** Each pause is twice the one before, up to this. @default firstPauseSeconds */
  readonly longestPauseSeconds?: number;
  /** Whether the time between the pauses is left out of the limit, as it must be where an attempt takes minutes. */
  readonly countsOnlyPauses?: boolean;
  /** Ends a pause early, with an error. */
  readonly signal?: AbortSignal;
  readonly sleep?: Sleep;
}

/** The pauses between the attempts at something, within a time limit that starts now. */
export class Wait {
  private readonly started = Date.now();
  private pausedMs = 0;
  private nextMs: number;

  constructor(private readonly options: WaitOptions) {
    this.nextMs = options.firstPauseSeconds * 1000;
  }

  private get leftMs(): number {
    const { limitSeconds, countsOnlyPauses } = this.options;
    return limitSeconds * 1000 - Math.max(this.pausedMs, countsOnlyPauses ? 0 : Date.now() - this.started);
  }

  /** Pauses, and gives true. Once the limit is used up it gives false at once, and does not call `announce`. */
  async pause(announce?: (seconds: { pause: number; left: number; isFirst: boolean }) => void): Promise<boolean> {
    const { firstPauseSeconds, longestPauseSeconds = firstPauseSeconds, signal, sleep } = this.options;
    const { leftMs } = this;
    if (leftMs <= 0) return false;
    const ms = Math.min(this.nextMs, leftMs);
    announce?.({ pause: Math.ceil(ms / 1000), left: Math.ceil(leftMs / 1000), isFirst: this.pausedMs === 0 });
    this.pausedMs += ms;
    this.nextMs = Math.min(this.nextMs * 2, longestPauseSeconds * 1000);
    await (sleep ? sleep(ms) : setTimeout(ms, undefined, { signal }));
    return true;
  }
}
