import { reconcile } from '../../../sandbox/google/run/reconcile';
import type { Revision, RunService } from '../../../sandbox/google/run/service';
import { REVISION } from '../../../sandbox/google/run/settings';
import type { Sandbox } from '../../../sandbox/sandbox';
import type { HandMove, WhichRelease } from './steps';

const variablesOf = ({ template }: Revision) => template.containers[0].env ?? [];
export const modeOf = (revision: Revision) => variablesOf(revision).find(({ name }) => name === 'MODE')?.value;

/** The services as the sandbox has them. Nothing here comes from the product. */
export class Services {
  /** By digest. */
  readonly builds = new Map<string, { readonly build: string; readonly image: string }>();

  constructor(private readonly sandbox: Sandbox) {}

  in(environment: string): RunService[] {
    const all = [...this.sandbox.google.services.values()];
    return all
      .filter(({ project }) => project.id === `runway-${environment}`)
      .sort((a, b) => b.name.localeCompare(a.name));
  }

  /** The placeholder is no release. */
  releaseOf(revision: Revision): string | undefined {
    const { build } = this.builds.get(revision.digest!) ?? {};
    const versions = variablesOf(revision)
      .flatMap(({ valueSource }) => valueSource?.secretKeyRef.version ?? [])
      .join();
    const mode = modeOf(revision);
    return build && `${build}${mode ? `+${mode}` : ''}${versions === '1' ? '' : `#${versions}`}`;
  }

  /** The revisions that have traffic, in every region. */
  serving(environment: string): Revision[] {
    return this.in(environment).flatMap(({ revisions, serving }) => revisions.filter(({ id }) => id in serving));
  }

  /** Such as `A`, or `A=75 B=25`. Regions that differ are written as `A | B`. */
  describe(environment: string): string {
    const regions = this.in(environment).map(({ revisions, serving }) =>
      revisions
        .filter(({ id }) => id in serving)
        .map((each) => `${this.releaseOf(each) ?? 'nothing'}${serving[each.id] < 100 ? `=${serving[each.id]}` : ''}`)
        .join(' '),
    );
    return [...new Set(regions)].join(' | ');
  }

  /** That release's newest revision that can serve, in the first region unless another is given. */
  find(environment: string, which: WhichRelease, service = this.in(environment)[0]): Revision | undefined {
    const ready = (each: RunService) => each.revisions.filter((one) => one.ready && this.releaseOf(one)).reverse();
    const releases = [...new Set(ready(this.in(environment)[0]).map((each) => this.releaseOf(each)))];
    const wanted = typeof which === 'number' ? releases[which % releases.length] : which;
    return ready(service).find((each) => this.releaseOf(each) === wanted);
  }

  /** As `gcloud run services update-traffic` does. */
  moveByHand(environment: string, { to, percent = 100, oneRegion }: HandMove): void {
    this.sandbox.google.settle();
    for (const service of this.in(environment).slice(0, oneRegion ? 1 : undefined)) {
      const revision = this.find(environment, to, service)?.id;
      if (!revision) continue;
      const other = percent < 100 && Object.keys(service.serving).find((id) => id !== revision);
      const shares = other ? { [revision]: percent, [other]: 100 - percent } : { [revision]: 100 };
      const traffic = Object.entries(shares).map(
        ([id, share]) => ({ type: REVISION, revision: id, percent: share }) as const,
      );
      service.settings = { ...service.settings, traffic };
      service.generation++;
      reconcile(this.sandbox.google, service);
    }
  }
}
