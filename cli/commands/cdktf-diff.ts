import { Command } from 'commander';
import { contextOf, openApp } from '../../lib/cdktf/app';
import { withTools } from '../../lib/cdktf/tools';
import { cdktfDiffAll, cdktfDiffLayout } from '../../lib/diff/cdktf-diff';
import { inventoryPath } from '../../lib/inventory/load';
import { render } from '../../lib/report/format';
import { ExitCode } from '../../lib/support/errors';
import { openInventory } from '../inventory';
import { examples, instanceOption, type InstanceOptions, inventoryOption, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

export const command = new Command('cdktf-diff')
  .description('Run `cdktf diff` for each instance stack, without locking or writing a state.')
  .addOption(instanceOption())
  .addOption(inventoryOption())
  .addHelpText('after', examples('runway cdktf-diff', 'runway cdktf-diff --instance ops'))
  .action(async (options: InventoryOptions & InstanceOptions) => {
    const { fleet } = openInventory(options);
    const app = await openApp(inventoryPath(options.inventory, context), context);
    const report = await withTools(app, context, (tools) =>
      cdktfDiffAll(fleet, { instance: options.instance }, tools, contextOf(app, context)),
    );
    print(render(report, 'text', cdktfDiffLayout));
    if (report.review.blocked || report.stacks.some(({ passed }) => !passed)) process.exitCode = ExitCode.failed;
  });
