import { adviceFor, errorsByWorkload, failureOf } from '../../lib/deploy/failures';
import { classifyError } from '../../lib/terraform/errors';

test.each([
  ['GET https://gitlab.example.com/api/v4/user: 401 {message: 401 Unauthorized}', /token/],
  ['Get "http://127.0.0.1:9/api/v4/user": dial tcp 127.0.0.1:9: connect: connection refused', /server is up/],
  ['GET https://gitlab.example.com/api/v4/projects/7: 429', /rate limit/],
  ['Error reading the policy: googleapi: Error 403: denied', /lacks a role/],
])('the advice for "%s" is for that cause only', (message, cause) => {
  const causes = [/token/, /server is up/, /rate limit/, /lacks a role/];
  expect(causes.filter((each) => each.test(adviceFor([classifyError(message)])))).toEqual([cause]);
});

test.each(['401', '429', '503', '404'])(
  'a workload or a project id with %s in it fails alone, by its real status',
  (number) => {
    const address = `gitlab_project_job_token_scope.cell-${number}__project__service-project`;
    const message = `Error\n  with ${address}\nPOST https://gitlab.example.com/api/v4/projects/${number}: 403 {message: 403 Forbidden}`;
    const errors = [classifyError(message, [address])];
    const config = { resource: { gitlab_project_job_token_scope: { [address.split('.')[1]!]: {} } } };
    expect([...errorsByWorkload(errors, config)!.keys()]).toEqual([`cell-${number}`]);
    expect(failureOf(`cell-${number}`, 'canonical', errors, config).fix).toMatch(/^A credential lacks a role/);
  },
);
