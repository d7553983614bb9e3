import { Command } from 'commander';
import { rollbackLayout } from '../../lib/deployments/change-report';
import { rollBackDirectly } from '../../lib/deployments/direct';
import { rollBack } from '../../lib/deployments/rollback';
import { render } from '../../lib/report/format';
import { openValidWorkloads } from '../inventory';
import { examples, formatOption, type FormatOptions, inventoryOption, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

interface Options extends InventoryOptions, FormatOptions {
  readonly env: string;
  readonly to?: string;
  readonly direct?: boolean;
  readonly overrideChangeLock?: boolean;
}

export const command = new Command('rollback')
  .description('Return an environment to the release before the one that runs, and wait for that.')
  .argument('<workload>', "the workload's name")
  .requiredOption('--env <name>', 'the environment to roll back')
  .option('--to <image>', "go to this image instead, or to a service's release by its id")
  .option('--direct', "move a service's traffic with your Google credentials, and use no GitLab")
  .option('--override-change-lock', 'go ahead although a change lock stands')
  .addOption(inventoryOption())
  .addOption(formatOption())
  .addHelpText(
    'after',
    examples(
      'runway rollback web --env production',
      'runway rollback web --env production --to registry.example.com/web:1.4.2',
      'runway rollback web --env production --direct',
    ),
  )
  .action(async (workload: string, options: Options) => {
    const { env: environment, to: image, overrideChangeLock } = options;
    const { fleet } = openValidWorkloads(options, [workload]);
    const work = options.direct ? rollBackDirectly : rollBack;
    print(
      render(
        await work(fleet, { workload, environment, image, overrideChangeLock }, context),
        options.format,
        rollbackLayout,
      ),
    );
  });
