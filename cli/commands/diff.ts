import { Command } from 'commander';
import { contextOf, openApp } from '../../lib/cdktf/app';
import { withTools } from '../../lib/cdktf/tools';
import { diff, diffExitCode, writeTerraformReport } from '../../lib/diff/diff';
import { publishNote } from '../../lib/diff/note/publish';
import { diffLayout } from '../../lib/diff/note/render';
import { loadBase } from '../../lib/inventory/base';
import { inventoryPath } from '../../lib/inventory/load';
import { render } from '../../lib/report/format';
import { openInventory } from '../inventory';
import {
  examples,
  formatOption,
  instanceOption,
  type InstanceOptions,
  inventoryOption,
  type FormatOptions,
  type InventoryOptions,
} from '../options';
import { context, print } from '../terminal';

interface Options extends InventoryOptions, InstanceOptions, FormatOptions {
  readonly base?: string;
  readonly report?: string;
}

export const command = new Command('diff')
  .summary('Show what a deploy would do.')
  .description("Show what a deploy would do. In a merge request's pipeline, also keep its note up to date.")
  .option('--base <ref|folder>', 'plan only the workloads that differ from this git ref or folder, if that is enough')
  .option('--report <file>', "write the counts for GitLab's Terraform report to this file")
  .addOption(instanceOption())
  .addOption(inventoryOption())
  .addOption(formatOption())
  .addHelpText(
    'after',
    examples(
      'runway diff',
      'runway diff --instance ops',
      'runway diff --base origin/main --report terraform-report.json',
    ),
  )
  .action(async (options: Options) => {
    const { fleet } = openInventory(options);
    const inventory = inventoryPath(options.inventory, context);
    const base = options.base === undefined ? undefined : await loadBase(options.base, inventory, context);
    const app = await openApp(inventory, context);
    const report = await withTools(app, context, (tools) =>
      diff(fleet, { base, instance: options.instance }, tools, contextOf(app, context)),
    );
    print(render(report, options.format, diffLayout));
    await publishNote(report, fleet.platform, context);
    if (options.report) await writeTerraformReport(options.report, report);
    process.exitCode = diffExitCode(report);
  });
